package server

// The list of tools. Every agent pays for it in every conversation, so it leaves out
// what goes without saying, and keeps to the JSON Schema that every model's API takes.

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/cmd/internal/ops"
)

type listedTool struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	InputSchema inputSchema `json:"inputSchema"`
	Annotations annotations `json:"annotations"`
}

// inputSchema allows other properties, since clients add their own and then validate the call.
type inputSchema struct {
	Type ops.Type `json:"type"`
	// Properties is there even if it is empty, as OpenAI's API requires.
	Properties map[string]property `json:"properties"`
	Required   []string            `json:"required,omitempty"`
}

type property struct {
	Type        ops.Type  `json:"type"`
	Items       *property `json:"items,omitzero"`
	Description string    `json:"description,omitempty"`
}

// annotations omits each hint that has MCP's default value.
type annotations struct {
	ReadOnly    bool  `json:"readOnlyHint,omitzero"`
	Destructive *bool `json:"destructiveHint,omitzero"`
	OpenWorld   bool  `json:"openWorldHint"`
}

func listingOf(tools []ops.Tool) (listing []listedTool) {
	for _, tool := range tools {
		info := tool.About()
		if info.Unlisted {
			continue
		}
		// The journal only grows, but a write can move a name that others build on.
		hints := annotations{ReadOnly: info.Effect == ops.Reads}
		if info.Effect == ops.Learns {
			hints.Destructive = new(false)
		}
		listing = append(listing, listedTool{info.Name, info.Description, schemaOf(tool.Arguments()), hints})
	}
	return listing
}

func schemaOf(arguments []ops.Argument) inputSchema {
	schema := inputSchema{Type: ops.Record, Properties: map[string]property{}}
	for _, argument := range arguments {
		if argument.Unlisted {
			continue
		}
		listed := property{Type: argument.Type, Description: argument.Description}
		switch argument.Type {
		case ops.Strings:
			listed.Items = &property{Type: ops.String}
		case ops.Values:
			// Gemini's API refuses items that have no type, and JavaScript rounds large
			// numbers. The array's JSON in a string has neither trouble.
			listed.Type = ops.String
		}
		if schema.Properties[argument.Name] = listed; argument.Required {
			schema.Required = append(schema.Required, argument.Name)
		}
	}
	return schema
}

// toolList is the SDK's answer to tools/list, with our tools in place of its empty list.
type toolList struct {
	*mcp.ListToolsResult
	tools jsontext.Value
}

func (l toolList) MarshalJSON() ([]byte, error) {
	var fields map[string]jsontext.Value
	encoded, err := ops.Encode(l.ListToolsResult)
	if err == nil {
		err = json.Unmarshal(encoded, &fields)
	}
	if err != nil {
		return nil, err
	}
	fields["tools"] = l.tools
	return ops.Encode(fields)
}
