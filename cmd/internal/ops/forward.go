package ops

import "context"

// forwarder is a Tool that can be run on a server.
type forwarder interface{ forwardedTo(Backend) Tool }

// ToolsOn returns tools that call a server as the command line does, envelopes and all.
// It leaves out the writes that are for people and workers, so that an agent which is
// lent a key cannot, say, mark that key compromised.
func ToolsOn(b Backend) (tools []Tool) {
	for _, tool := range Tools() {
		if forwarded := tool.(forwarder).forwardedTo(b); forwarded != nil {
			tools = append(tools, forwarded)
		}
	}
	return tools
}

func (op *Op[In, Out]) forwardedTo(b Backend) Tool {
	if op.Unlisted && op.Effect == Writes && op.sign == nil {
		return nil
	}
	return &Op[In, Out]{Info: op.Info, text: op.text, attachment: op.attachment,
		run: func(ctx context.Context, _ *Env, in In) (Out, error) { return op.Call(ctx, b, in) }}
}
