package guard

import (
	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/approval"
	"oath/guard/internal/jsonrpc"
	"oath/guard/record"
)

// reportOf returns the event to record for the response to a call.
func reportOf(a response) approval.Report {
	switch {
	case a.unsent:
		return approval.Report{Kind: record.RefusedByGuard, Reason: a.failure}
	case a.reply == nil:
		return approval.Report{Kind: record.Unknown, Reason: a.failure}
	case a.reply.Error != nil:
		return approval.Report{Kind: record.Failed, Result: a.reply.Error}
	}
	result := jsonrpc.Members(a.reply.Result)
	switch {
	case result.Text("resultType") == "input_required":
		return approval.Report{Kind: record.InputRequired, Result: a.reply.Result, State: result.Text("requestState")}
	case taskIn(result) != "":
		return approval.Report{Kind: record.TaskStarted, Result: a.reply.Result}
	}
	return finished(a.reply.Result)
}

// finished reports a tool's final result.
func finished(result jsontext.Value) approval.Report {
	if jsonrpc.Members(result).Get("isError").Kind() == 't' {
		return approval.Report{Kind: record.Failed, Result: result}
	}
	return approval.Report{Kind: record.Executed, Result: result}
}

// taskIn returns the id of the task that a result is a handle to, or "".
// Revision 2025-11-25 nests the handle. Later ones make it the result.
func taskIn(result jsonrpc.Object) string {
	if result.Text("resultType") == "task" && result.Text("taskId") != "" {
		return result.Text("taskId")
	}
	return result.Object("task").Text("taskId")
}

// A task is an approved call that the server answered with a handle. The guard
// learns how it ends from the client's own questions about it.
type task struct {
	call     *record.Call
	recorded chan struct{} // closed once the guard has tried to record TASK_STARTED
}

// follow starts to watch for the end of the call's task, if the response is a handle to one.
func (r *relay) follow(call *record.Call, a response) *task {
	if reportOf(a).Kind != record.TaskStarted {
		return nil
	}
	started := &task{call, make(chan struct{})}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tasks[taskIn(jsonrpc.Members(a.reply.Result))] = started
	return started
}

// A taskReport says that a task has ended. Its task is empty if none has.
type taskReport struct {
	task string
	approval.Report
}

// taskEnd reads a result or a notification for the end of a task.
func taskEnd(method, task string, status jsontext.Value) taskReport {
	if task == "" || status == nil || method == jsonrpc.CallTool {
		return taskReport{}
	}
	if method == jsonrpc.TaskResult {
		return taskReport{task, finished(status)}
	}
	switch members := jsonrpc.Members(status); members.Text("status") {
	case "completed":
		if result := members.Get("result"); result != nil {
			status = result
		}
		return taskReport{task, finished(status)}
	case "failed":
		return taskReport{task, approval.Report{Kind: record.Failed, Result: status}}
	case "cancelled":
		return taskReport{task, approval.Report{Kind: record.Unknown, Reason: "its task was cancelled part of the way"}}
	}
	return taskReport{}
}

// forward gives the client a message of the server's. One that ends an
// approved call's task is recorded first, without holding up the others.
func (r *relay) forward(m *jsonrpc.Message, end taskReport) {
	var ended *task
	if end.task != "" {
		r.mu.Lock()
		ended = r.tasks[end.task]
		delete(r.tasks, end.task)
		r.mu.Unlock()
	}
	if ended == nil {
		r.toClient(m.Line)
		return
	}
	m, end.Result = m.Clone(), end.Result.Clone()
	r.spawn(func() {
		<-ended.recorded
		r.logError(r.holder.Record(ended.call, end.Report))
		r.toClient(m.Line)
	})
}
