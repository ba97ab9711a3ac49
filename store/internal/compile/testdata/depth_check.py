import os
import sys
import unittest
from fractions import Fraction

import depth

t = unittest.TestCase()
n, limit = int(os.environ["SIZE"]), sys.getrecursionlimit()
xs = [1] * n
assert depth.mapped(xs) == [2] * n
for f in depth.counted, depth.backwards, depth.folded, depth.branching, depth.continued:
    assert f(xs) == n
assert depth.largest(xs) == 1
t.assertRaisesRegex(depth.OathError, "division by zero", depth.fails_deep, xs)

text = "abcdefghié" * n
assert depth.text_length(text) == 10 * n
assert depth.checksum(text) == 1142 * n % 1000
assert depth.copied(text) == text + "!"
assert depth.size(depth.leaning(n)) == n
assert depth.same_trees(n)
assert sys.getrecursionlimit() == limit

who, yes = depth.GreetWho, depth.AnswerYes()
assert depth.greet(who("y"), yes, lambda _: 120) == "xy"
t.assertRaises(depth.OathError, depth.greet, who("\ud800"), yes, lambda _: 120)
t.assertRaises(depth.OathError, depth.greet, who(""), yes, lambda _: 0xD800)
t.assertRaisesRegex(TypeError, "argument who: expected GreetWho, got dict", depth.greet, {}, yes, abs)
t.assertRaisesRegex(TypeError, "argument a: expected Answer, got str", depth.greet, who(""), "Yes", abs)
t.assertRaisesRegex(TypeError, r"argument xs\[1\]: expected int, got bool", depth.counted, [1, True, "x"])
t.assertRaisesRegex(TypeError, "a value passed through a function: expected int", depth.greet, who(""), yes, str)
order = depth.Order(yes, [depth.Line(Fraction(1)), depth.Line(0.5)])
t.assertRaisesRegex(TypeError, r"argument order\.lines\[1\]\.unit_price: expected Fraction, got float", depth.reviewed, order)
bad = depth.TreeNode(depth.TreeLeaf(), 0, [depth.TreeLeaf(), None])
t.assertRaisesRegex(TypeError, r"argument t\.f2\[1\]: expected Tree", depth.size, bad)
for _ in range(100):
    bad = depth.TreeNode(bad, 0, [])
t.assertRaisesRegex(TypeError, r"argument t(\.f0){10}\.\.(\.f0){8}\.f2\[1\]: ", depth.size, bad)
loop = depth.TreeNode(depth.TreeLeaf(), 0, [])
loop.f2.append(loop)
t.assertRaisesRegex(TypeError, "hold itself", depth.size, loop)

assert not any(depth.alike(x, y) for x, y in [(1, True), (1, 1.0), ({"a": 0.0}, {"a": -0.0}), ({"a": 1}, {"b": 1})])
assert depth.alike({"a": float("nan"), "b": 1}, {"b": 1, "a": float("nan")})
t.assertRaisesRegex(depth.OathError, "^a call breaks a precondition of half$", depth.half_of_previous, 0)
