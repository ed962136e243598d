// Uses enough of the standard library to make a module of about 10 MB. It type-checks and formats a generated
// package, and prints a digest of the result.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"text/template"
)

const source = `package sample
{{range .}}
func F{{.}}(a, b int) (sum int) { for i := a; i < b; i++ { sum += i * {{.}} }; return }
{{end}}`

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	var text, packed bytes.Buffer
	check(template.Must(template.New("").Parse(source)).Execute(&text, 5000))
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "sample.go", text.Bytes(), 0)
	check(err)
	checked, err := new(types.Config).Check("sample", files, []*ast.File{file}, nil)
	check(err)
	writer := gzip.NewWriter(&packed)
	check(format.Node(writer, files, file))
	check(writer.Close())
	digest := fmt.Sprintf("%x", sha256.Sum256(packed.Bytes()))
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{"names": checked.Scope().Len(), "digest": digest}))
	// The benchmark's changes go here.
}
