// Goroutines that grow their stacks, are preempted, change threads and recover from panics. It prints its
// stacks as expect.h does.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

func spin(rounds int)

func expect(stack string, rounds int) { fmt.Println(stack, 2*rounds+2) }

var group sync.WaitGroup
var sink int

//go:noinline
func descend(depth int) int {
	var room [200]int
	room[depth] = depth
	if depth > 0 {
		return descend(depth-1) + room[sink&1]
	}
	runtime.Gosched()
	return 0
}

//go:noinline
func grower() {
	descend(100)
	spin(100)
	runtime.GC()
	spin(200)
	expect("main.grower", 301)
	group.Done()
}

//go:noinline
func receive(from chan int) {
	<-from
	spin(300)
}

//go:noinline
func left(channel chan int) {
	for i := 0; i < 20; i++ {
		receive(channel)
		expect("main.left;main.receive", 300)
	}
	group.Done()
}

//go:noinline
func right(channel chan int) {
	for i := 0; i < 20; i++ {
		receive(channel)
		expect("main.right;main.receive", 300)
	}
	group.Done()
}

//go:noinline
func busy() {
	for i := 0; i < 20; i++ {
		for j := 0; j < 500000; j++ {
			sink += j
		}
		spin(400)
		expect("main.busy", 400)
	}
	group.Done()
}

//go:noinline
func panicker(pointer *int) {
	defer func() { recover() }()
	*pointer = 1
}

//go:noinline
func recoverer() {
	panicker(nil)
	spin(450)
	expect("main.survivor;main.recoverer", 450)
}

//go:noinline
func survivor() {
	recoverer()
	spin(500)
	expect("main.survivor", 500)
	group.Done()
}

func main() {
	channel := make(chan int)
	for i := 0; i < 3; i++ {
		group.Add(5)
		go grower()
		go left(channel)
		go right(channel)
		go busy()
		go survivor()
	}
	for i := 0; i < 3*40; i++ {
		channel <- i
	}
	group.Wait()
	spin(600)
	expect("main.main", 600)
}
