// Goroutines whose stacks move while C has called back into them, and which take their threads with them as
// they end.
package main

// void call_back(void);
// void go_on(void);
import "C"

import (
	"runtime"
	"time"
)

//go:noinline
func descend(depth int) int {
	var room [200]int
	room[depth] = depth
	if depth > 0 {
		return descend(depth-1) + room[depth/2]
	}
	runtime.Gosched()
	return 0
}

//export grow
func grow() { descend(100) }

//go:noinline
func caller(done chan bool) {
	runtime.LockOSThread()
	C.call_back()
	C.go_on()
	done <- true
}

func main() {
	done := make(chan bool)
	for i := 0; i < 4; i++ {
		go caller(done)
		<-done
		time.Sleep(time.Millisecond)
	}
}
