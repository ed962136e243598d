// Indexes the words of standard input under the folder that the argument names, with a goroutine for each initial.
package main

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func keep(folder string, words <-chan string) {
	check(os.MkdirAll(folder, 0o777))
	draft, err := os.CreateTemp(folder, "draft")
	check(err)
	for word := range words {
		_, err = fmt.Fprintln(draft, word)
		check(err)
	}
	check(draft.Sync())
	check(draft.Close())
	check(os.Rename(draft.Name(), filepath.Join(folder, "words")))
}

func index(top string) {
	var keepers sync.WaitGroup
	queues := map[string]chan string{}
	input := bufio.NewScanner(os.Stdin)
	input.Split(bufio.ScanWords)
	for input.Scan() {
		initial := string([]rune(input.Text())[0])
		if queues[initial] == nil {
			queue := make(chan string)
			queues[initial] = queue
			keepers.Add(1)
			go func() {
				defer keepers.Done()
				keep(filepath.Join(top, "index", initial), queue)
			}()
		}
		queues[initial] <- input.Text()
	}
	check(input.Err())
	for _, queue := range queues {
		close(queue)
	}
	keepers.Wait()
}

func list(top string) {
	check(filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		check(err)
		text, err := os.ReadFile(path)
		fmt.Println(path, entry.Type(), len(text), err)
		return nil
	}))
}

func wait() {
	start, woken := time.Now(), make(chan bool)
	go func() {
		time.Sleep(20 * time.Millisecond)
		woken <- time.Since(start) >= 20*time.Millisecond
	}()
	select {
	case slept := <-woken:
		fmt.Println("slept:", slept, "dated:", start.Year() > 2020)
	case <-time.After(time.Hour):
	}
}

func main() {
	top := os.Args[1]
	index(top)
	check(os.Chdir(top))
	check(os.Symlink("index/a/words", "first"))
	check(os.Chtimes("first", time.Unix(1, 0), time.Unix(1e9, 5)))
	about, err := os.Stat("index/a/words")
	check(err)
	fmt.Println(about.ModTime().UTC(), os.Remove("index"), os.Mkdir("first", 0o777), os.RemoveAll("index/b"))
	list(top)
	wait()
	fmt.Fprintln(os.Stderr, "indexed")
	os.Exit(3)
}
