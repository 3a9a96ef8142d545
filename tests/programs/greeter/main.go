package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
)

func unused() {
	fmt.Println("never") // unused
}

// The stack grows and is scanned, and a panic is recovered, all through code with probes.
func descend(depth int, name *string) {
	if depth == 0 {
		runtime.GC()
		panic(*name)
	}
	descend(depth-1, name)
}

func greet(name string, done chan bool) {
	defer func() {
		fmt.Println("hello", recover()) // greeting
		done <- true
	}()
	descend(900, &name)
}

func main() {
	name := append(os.Args, "")[1]
	number, _ := strconv.Atoi(name)
	if len(os.Args) > 99999 {
		unused()
	}
	if len(name) > 0 && name[0] == '-' {
		fmt.Println("Usage: old NAME")
	} else if name == "xyzzy plugh" {
		fmt.Println("magic") // word
	} else if number == 731942 {
		fmt.Println("77") // number
	} else {
		done := make(chan bool)
		go greet(name, done)
		<-done
	}
}
