//go:build unix

package main

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"oath/cmd/internal/ops"
)

// anchorsOf returns the anchors that a git host gives to a page's headings.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(manualBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestManualLinks(t *testing.T) {
	pages, links := manualPages(t), regexp.MustCompile(`\]\(([^()#\s]*)(?:#([^()\s]+))?\)`)
	for file, page := range pages {
		for _, link := range links.FindAllStringSubmatch(manualBlock.ReplaceAllString(page, ""), -1) {
			target, anchor := file, link[2]
			if strings.HasPrefix(link[1], "https://") {
				continue
			} else if link[1] != "" {
				target = path.Join(path.Dir(file), link[1])
			}
			if _, err := fs.Stat(project, target); err != nil {
				t.Errorf("%s: %v", file, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading for #%s", file, target, anchor)
			}
		}
	}
}

func TestManualListsEveryCommandAndTool(t *testing.T) {
	page := manualPages(t)["docs/commands.md"]
	for _, command := range newApp().Commands {
		if !regexp.MustCompile("(?m)^\\|[^|]* `" + command.Name + "[ `]").MatchString(page) {
			t.Errorf("docs/commands.md has no row for the command %s", command.Name)
		}
	}
	for _, tool := range ops.Tools() {
		if about := tool.About(); !about.Unlisted && !regexp.MustCompile("(?m)^\\|[^|]*\\|[^|]*`"+about.Name+"`").MatchString(page) {
			t.Errorf("docs/commands.md has no row for the tool %s", about.Name)
		}
	}
}
