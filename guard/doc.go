// Package guard stands between an MCP client and a real server, and holds each
// tool call that may change something until a person has seen it and said yes.
//
// To guard a server, get its [Reads] from [LoadReads] or [DraftReads], and call
// [Run] with the client's two streams. A person answers in another process, which
// calls [Approve] with the same home folder. [Share] serves a window on another
// machine. To read what happened, open the folder that [RecordDir] names with
// package [oath/guard/record]. [Reads.Replay] tries a draft of the rules on it.
//
// Run passes messages on byte for byte. It sends a call that is not a listed read
// only if a yes, a rule or a grant covers it, only once the record says so on
// disk, and only once.
//
// These words have one meaning each, here and in the packages below:
//
//	read    a tool that reads.json lists; its calls pass with no record
//	held    any other call, from its arrival until it is sent or refused
//	window  the terminal in which a person answers
//	card    the text that the window shows for a call
//	answer  what the person does about a card; the server sends a reply
//	grant   a yes to later calls of a tool; the manual calls it a standing yes
//	pin     a tool's definition, or a path's target, as it was first seen
//	queue   the folder through which one server's guards and windows work together
//
// A call goes through the internal packages in this order: jsonrpc parses it,
// rules decides on it, approval records it, card and window put it to a person,
// and upstream sends it, with oauth's token.
package guard
