// Goroutines whose waits are known. Each argument is a scene. tasks.py has the same ones.
package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"time"
)

var (
	clocks      = map[string]time.Duration{}
	clocksMutex sync.Mutex
	accounts    sync.Mutex
	catalogue   sync.RWMutex
	never       = make(chan int)
)

func timed(name string, wait func()) {
	start := time.Now()
	wait()
	took := time.Since(start)
	clocksMutex.Lock()
	clocks[name] += took
	clocksMutex.Unlock()
}

func together(works ...func()) {
	var group sync.WaitGroup
	for _, work := range works {
		group.Add(1)
		go func(work func()) {
			defer group.Done()
			work()
		}(work)
	}
	group.Wait() // @on_group
}

func repeat(length time.Duration, step func()) func() {
	return func() {
		for end := time.Now().Add(length); time.Now().Before(end); {
			step()
		}
	}
}

func idler(queue chan int) { <-queue }

func idle() {
	for i := 0; i < 2000; i++ {
		go idler(never) // @idle
	}
	time.Sleep(300 * time.Millisecond)
}

func wait_1ms()    { time.Sleep(time.Millisecond) }
func wait_2ms()    { time.Sleep(2 * time.Millisecond) }
func wait_30ms()   { time.Sleep(30 * time.Millisecond) }
func wait_70ms()   { time.Sleep(70 * time.Millisecond) }
func wait_long()   { time.Sleep(1500 * time.Millisecond) }
func wait_longer() { time.Sleep(2500 * time.Millisecond) }

func waits() {
	const length = 6 * time.Second
	together(
		repeat(length, func() { timed("wait_1ms", wait_1ms); timed("wait_2ms", wait_2ms) }),
		repeat(length, func() { timed("wait_30ms", wait_30ms); timed("wait_70ms", wait_70ms) }),
		func() { timed("wait_long", wait_long); timed("wait_longer", wait_longer) })
}

func spin(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
	}
}

func compute() { spin(25 * time.Millisecond) }       // @compute
func pause()   { time.Sleep(25 * time.Millisecond) } // @pause

func halves() {
	together(repeat(1500*time.Millisecond, func() { timed("compute", compute); timed("pause", pause) }))
}

func on_lock()                { accounts.Lock() }   // @on_lock
func on_reading()             { catalogue.RLock() } // @on_reading
func on_empty(queue chan int) { <-queue }           // @on_empty
func on_full(queue chan int)  { queue <- 1 }        // @on_full
func on_select(queue chan int) {
	select { // @on_select
	case queue <- 1:
	case <-never:
	}
}
func on_group()                 { together(func() { <-never }) }
func on_socket(socket net.Conn) { socket.Read(make([]byte, 1)) }        // @on_socket
func on_client(socket net.Conn) { socket.Read(make([]byte, 1)) }        // @on_client
func on_http(peer net.Addr)     { http.Get("http://" + peer.String()) } // @on_http
func on_sleep()                 { time.Sleep(5 * time.Second) }         // @on_sleep
func on_timer()                 { time.Sleep(time.Hour) }               // @on_timer

func kinds() {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	fmt.Println("port", listener.Addr().(*net.TCPAddr).Port)
	made, _ := net.Dial("tcp", listener.Addr().String())
	accepted, _ := listener.Accept()
	accounts.Lock()
	catalogue.Lock()
	go on_lock()
	go on_reading()
	go on_empty(make(chan int))
	go on_full(make(chan int))
	go on_select(make(chan int))
	go on_group()
	go on_socket(made)
	go on_client(accepted)
	go on_http(listener.Addr())
	go on_sleep()
	go on_timer()
	time.Sleep(500 * time.Millisecond)
	runtime.KeepAlive(listener)
}

func labels() {
	pprof.Do(context.Background(), pprof.Labels("tenant", "größe", "route", "/cart"), func(context.Context) {
		together(repeat(300*time.Millisecond, pause))
	})
}

//go:noinline
func even(depth int) {
	if depth == 0 {
		time.Sleep(50 * time.Microsecond)
		return
	}
	even(depth - 1)
}

//go:noinline
func odd(depth int) {
	if depth == 0 {
		time.Sleep(50 * time.Microsecond)
		return
	}
	odd(depth - 1)
}

// Stacks grow, are overwritten, and are moved by the collector. `even` is always 10 deep.
func churn() {
	step := repeat(1500*time.Millisecond, func() { even(9); odd(120) })
	together(step, step, step, repeat(1500*time.Millisecond, func() { runtime.GC(); wait_2ms() }))
}

func take(queue chan int) { <-queue }
func give(queue chan int) { queue <- 1 }

func profiled() {
	runtime.SetBlockProfileRate(1)
	const length = 3 * time.Second
	slow, quick := make(chan int), make(chan int)
	for i := 0; i < 30; i++ {
		go repeat(2*length, func() { take(slow) })()
		if i < 10 {
			go repeat(2*length, func() { give(quick) })()
		}
	}
	repeat(length, func() { slow <- 1; <-quick; time.Sleep(time.Millisecond) })()
	for _, name := range []string{"goroutine", "block"} {
		file, _ := os.Create(name + ".pprof")
		pprof.Lookup(name).WriteTo(file, 0)
	}
}

func in_first()  { time.Sleep(300 * time.Millisecond) }
func in_second() { time.Sleep(100 * time.Millisecond) }

// Of $TASKS, 60% are idle. The rest wait in two places, three parts to one, and all in step.
func many() {
	count, _ := strconv.Atoi(os.Getenv("TASKS"))
	for i := 0; i < count; i++ {
		if i%5 < 3 {
			go idler(never)
		} else {
			go repeat(time.Hour, func() { in_first(); in_second() })()
		}
	}
}

func hold() {
	accounts.Lock()
	time.Sleep(3 * time.Second) // @hold
	accounts.Unlock()
}

func stall() {
	for i := 0; i < 20; i++ {
		go repeat(time.Hour, func() { on_lock(); accounts.Unlock(); wait_70ms() })()
	}
	time.Sleep(4 * time.Second)
	fmt.Println("stalled", time.Now().UnixNano())
	hold()
}

func stay() {
	fmt.Println("ready 1")
	os.Stdin.Read(make([]byte, 1))
}

func main() {
	scenes := map[string]func(){
		"idle": idle, "waits": waits, "halves": halves, "kinds": kinds, "labels": labels,
		"churn": churn, "profiled": profiled, "many": many, "stall": stall, "stay": stay,
	}
	for _, scene := range os.Args[1:] {
		scenes[scene]()
	}
	for name, took := range clocks {
		fmt.Println(name, took.Nanoseconds())
	}
}
