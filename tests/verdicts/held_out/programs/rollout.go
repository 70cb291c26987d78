// Rolls a release out to 24 regions at once. One of them also has to drain its old instances.
package main

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"
)

func checksumBundle(bundle []byte) [32]byte {
	return sha256.Sum256(bundle)
}

func pushBundle(region int) {
	time.Sleep(time.Duration(100+5*region) * time.Millisecond)
}

func drainInstances(count int) {
	for ; count > 0; count-- {
		time.Sleep(150 * time.Millisecond)
	}
}

func deployRegion(region int, bundle []byte, events chan<- string) {
	sum := checksumBundle(bundle)
	pushBundle(region)
	if region == 17 {
		drainInstances(16)
	}
	events <- fmt.Sprintf("region %d has %x", region, sum[:4])
}

func showProgress(events <-chan string, done chan<- struct{}) {
	defer close(done)
	spinner := time.NewTicker(200 * time.Millisecond)
	defer spinner.Stop()
	for {
		select {
		case event, open := <-events:
			if !open {
				return
			}
			fmt.Println(event)
		case <-spinner.C:
			fmt.Print(".")
		}
	}
}

func main() {
	bundle := make([]byte, 1<<20)
	events, done := make(chan string), make(chan struct{})
	go showProgress(events, done)
	var regions sync.WaitGroup
	for region := 0; region < 24; region++ {
		regions.Add(1)
		go func(region int) {
			defer regions.Done()
			deployRegion(region, bundle, events)
		}(region)
	}
	regions.Wait()
	close(events)
	<-done
}
