package server

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"oath/cmd/internal/api"
	"oath/cmd/internal/ops"
)

const initialize = "initialize"

// parseMessage reads one JSON-RPC message. It refuses a repeated key at any
// depth, so that no two readers of a signed body can differ on what it says.
func parseMessage(data []byte) (api.Request, *api.Error) {
	var request api.Request
	invalid := func(message string) (api.Request, *api.Error) {
		return request, &api.Error{Code: jsonrpc.CodeInvalidRequest, Message: message}
	}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		return invalid("batches are not served; send one JSON-RPC message at a time")
	}
	err := json.Unmarshal(data, &request)
	if kind := request.ID.Kind(); len(request.ID) > 0 && kind != '"' && kind != '0' {
		request.ID = nil
		return invalid("an id is a string or a number")
	}
	switch {
	case errors.As(err, new(*json.SemanticError)):
		return invalid("this is not an MCP request: " + err.Error())
	case err != nil:
		return api.Request{}, &api.Error{Code: jsonrpc.CodeParseError, Message: "the request is not valid JSON: " + err.Error()}
	case request.Version != api.Version:
		return invalid(`a request needs "jsonrpc": "2.0"`)
	case request.Method == "":
		return invalid("a request needs a method")
	case len(request.Params.StrayDryRun) > 0:
		return invalid("dry_run belongs in the arguments, so nothing was done")
	}
	return request, nil
}

// forSDK decodes a request that parseMessage took. Scripts often leave out the
// parameters of initialize, which the SDK would refuse.
func forSDK(data []byte) (*jsonrpc.Request, *api.Error) {
	message, err := jsonrpc.DecodeMessage(data)
	request, isRequest := message.(*jsonrpc.Request)
	if err != nil || !isRequest {
		return nil, &api.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprint("this is not an MCP request: ", err)}
	}
	if request.IsCall() && (len(request.Params) == 0 || string(request.Params) == "null") {
		request.Params = []byte("{}")
	}
	return request, nil
}

// cancelledID returns the id of the call that message cancels, which is not valid if it cancels none.
func cancelledID(message *jsonrpc.Request) jsonrpc.ID {
	var params struct {
		ID jsontext.Value `json:"requestId"`
	}
	if message.Method != "notifications/cancelled" || message.IsCall() || json.Unmarshal(message.Params, &params) != nil {
		return jsonrpc.ID{}
	}
	// The SDK reads this id as it read the call's, so that the two compare equal.
	call, fault := forSDK(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"m","id":%s}`, []byte(params.ID)))
	if fault != nil {
		return jsonrpc.ID{}
	}
	return call.ID
}

// encodeFault returns a line. id is nil if the request's could not be read.
func encodeFault(id jsontext.Value, fault *api.Error) ([]byte, error) {
	line, err := ops.Encode(api.Response{Version: api.Version, ID: id, Error: fault}, jsontext.AllowDuplicateNames(true))
	return append(line, '\n'), err
}
