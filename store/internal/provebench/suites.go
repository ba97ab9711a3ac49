package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
)

// suite is a set of modules.
type suite struct {
	name      string
	folder    string // under the root of the suites, unless it starts with a dot
	noTesting bool
}

var suites = []suite{
	{"false", "cases/false", false},
	{"false-untested", "cases/false", true},
	{"tip-false", "tip/false", false},
	{"tip-false-untested", "tip/false", true},
	{"corpus", corpusFolder, false},
	{"isaplanner", "tip/isaplanner", false},
	{"prod", "tip/prod", false},
	{"true", "cases/true", false},
	{"modules", "./testdata/modules", false},
	{"hard", hardFolder + "true", false},
	{withLemmas, hardFolder + "true", false},
	{"more-hard", moreHardFolder, false},
	{"hard-false", hardFolder + "false", false},
}

const (
	corpusFolder   = "conformance/examples"
	hardFolder     = "cases/hard/"     // its modules need the prelude
	moreHardFolder = "./testdata/hard" // and so do these
	// withLemmas is the suite in which each module is as the manual has it, with its lemmas.
	withLemmas = "hard-lemmas"
)

// falseInCorpus are the properties that the corpus has wrong on purpose.
var falseInCorpus = []string{
	"abs-small.bounded-wrongly", "spin.claims-zero", "bad-reverse.antidistributes-over-append",
	"f-tenths.is-three-tenths", "f-scale-inv.recovers",
}

// mislabelled is a file of tip/false whose property is true. Its rep counts in
// Int, where the lower bound falls below zero, so (rep p 0 1) and (rep p 2 1)
// both end in the expression that matches nothing: each side is always false.
const mislabelled = "regexp_deluxe_FromToConj"

func (s suite) isFalse(module, property string) bool {
	if s.folder == corpusFolder {
		return slices.Contains(falseInCorpus, property)
	}
	if s.folder == hardFolder+"false" {
		return strings.HasSuffix(property, ".wrong")
	}
	return strings.HasSuffix(s.folder, "false") && module != mislabelled
}

// module is definitions that are loaded together.
type module struct {
	name    string
	memory  *syntax.Memory
	targets []*syntax.Definition
	lemmas  []*syntax.Definition // proven too, but not counted
}

// load reads each file of a suite as a module, but the corpus as one.
func (b *bench) load(s suite) (modules []*module, err error) {
	folder := s.folder
	if !strings.HasPrefix(folder, ".") {
		folder = filepath.Join(b.root, folder)
	}
	files, err := b.files(s, folder)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		name, chosen := strings.TrimSuffix(filepath.Base(file), ".oath"), b.only.MatchString(filepath.Base(file))
		if s.folder == corpusFolder {
			name = s.name
		} else if !chosen {
			continue
		}
		if s.name == withLemmas {
			file = inManual(file)
		}
		if len(modules) == 0 || modules[len(modules)-1].name != name {
			modules = append(modules, &module{name: name, memory: syntax.NewMemory()})
			if strings.HasPrefix(s.folder, hardFolder) || s.folder == moreHardFolder {
				if _, err := modules[len(modules)-1].memory.Load("prelude", prelude.Source); err != nil {
					return nil, err
				}
			}
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		m := modules[len(modules)-1]
		defs, err := m.memory.Load(file, string(text))
		if err != nil {
			return nil, err
		}
		if chosen {
			m.targets = append(m.targets, defs...)
		}
		if s.name == withLemmas {
			if err := m.loadLemmas(); err != nil {
				return nil, err
			}
		}
	}
	return modules, nil
}

// inManual returns the manual's version of a module, for which its lemmas are written, or else the module itself.
func inManual(file string) string {
	example := filepath.Join("docs", "examples", filepath.Base(file))
	if _, err := os.Stat(example); err != nil {
		return file
	}
	return example
}

func (m *module) loadLemmas() error {
	file := filepath.Join("docs", "examples", m.name+"-lemmas.oath")
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the module needs none
	} else if err != nil {
		return err
	}
	m.lemmas, err = m.memory.Load(file, string(text))
	return err
}

func (b *bench) files(s suite, folder string) (files []string, err error) {
	if s.folder != corpusFolder {
		return filepath.Glob(filepath.Join(folder, "*.oath"))
	}
	order, err := os.ReadFile(filepath.Join(folder, "..", "order.txt"))
	for name := range strings.FieldsSeq(string(order)) {
		files = append(files, filepath.Join(folder, name))
	}
	return files, err
}

// referenceProofs lists the properties of the corpus that the reference proves.
func (b *bench) referenceProofs() (proven []string, err error) {
	var outcomes struct {
		Definitions []struct {
			Name  string
			Props []struct {
				Name   string
				Proven bool
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(b.root, "conformance", "proof-outcomes.json"))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &outcomes)
	for _, def := range outcomes.Definitions {
		for _, prop := range def.Props {
			if prop.Proven {
				proven = append(proven, def.Name+"."+prop.Name)
			}
		}
	}
	return proven, err
}
