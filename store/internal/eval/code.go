package eval

import "oath/store/lang/core"

// Code is a compiled term. Its free variables are its first registers.
type Code struct {
	instrs     []instr
	arms       []int32 // where each arm of each match starts
	fuelDepths []int32 // the depth of every unit of fuel, in the order of instrs
	registers  int
	closed     *core.Lam // the source of a lambda that captures nothing
}

type opcode uint8

// In these comments a, b and dst are registers. A negative b stands for k.
const (
	opConst   opcode = iota // dst = k
	opMove                  // dst = a
	opLoad                  // dst = field number b of a
	opProject               // dst = the field of a that has the one name in k
	opBuild                 // dst = form k with the b fields from a on
	opJump                  // go to instruction b
	opUnless                // go to instruction b unless a
	opMatch                 // go to arms[b + the constructor of a]
	opCall                  // dst = callee of the b arguments from a on
	opApply                 // dst = the function a of the argument a+1
	opReturn                // return a
	opGiveUp                // stop with ErrWork
	opBreach                // stop, since the precondition of callee fails
	opReverse               // in a Runner, dst = the list a reversed; else skip the next instruction
	opAdd                   // dst = a + b, and so on
	opSub
	opMul
	opDivide // prim says which of / and %
	opEq
	opLess
	opLessEq
	opAnd
	opOr
	opNot
	opPrim // dst = prim of a and b
)

type instr struct {
	op        opcode
	prim      core.Op
	tail      bool  // a call whose value is returned at once
	tall      bool  // a call that may go through the memo
	prepends  bool  // a recursive call whose value is at once made the second field of a cell, which is returned
	fuel      int32 // paid before the instruction acts
	reach     int32 // the deepest node that this fuel pays for; the root is 1
	depth     int32 // how far below this code's root a callee's root lies
	dst, a, b int32
	site      Site
	k         Value
	callee    *Function
}
