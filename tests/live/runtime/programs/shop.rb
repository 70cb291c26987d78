# usage: shop.rb SCENE... Tests find a line by the comment at its end.
TURN_S = 0.1

def clock(id = Process::CLOCK_MONOTONIC) = Process.clock_gettime(id, :nanosecond)

def fibonacci(n)
  n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) # @fibonacci
end

def spin(seconds = TURN_S)
  finish = clock(Process::CLOCK_THREAD_CPUTIME_ID) + seconds * 1e9
  fibonacci(16) while clock(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

class Shop
  def compute
    spin(0.05) # @compute
  end

  def pause
    sleep(0.05) # @wait
  end
end

def halves
  shop = Shop.new
  computing = waiting = turn = 0
  while (turn += 1) <= 6
    start = clock
    shop.compute # @call_compute
    middle = clock
    shop.pause # @call_wait
    computing += middle - start
    waiting += clock - middle
  end
  puts "compute #{computing}\nwait #{waiting}"
end

def warm_up
  spin(0.05)
  sleep(0.2)
end

def hung
  puts
  $stdout.flush
  $stdin.read # @hung
end

def brief = spin(2 * TURN_S)

def größe_λ
  spin # @unicode
end

def descend(depth) = depth.zero? ? spin : descend(depth - 1)
def deep = descend(300)

def rank_1 = spin(0.01)
def rank_2 = spin(0.02)
def rank_3 = spin(0.04)
def rank_4 = spin(0.08)
def ranking = 4.times { %i[rank_3 rank_1 rank_4 rank_2].each { |rank| send(rank) } }

def blocks
  [1].each_slice(1) do # @each
    spin # @block
  end
end

def fibers
  Fiber.new do
    spin # @fiber
  end.resume
end

def extension
  require 'zlib'
  Zlib::Inflate.new.inflate(Zlib.deflate('x' * 10)) do # @inflate
    spin # @inflated
  end
end

# Its line table is longer than the part that Ruby indexes directly.
def long
  eval("def lengthy\n#{"  @count = 1 + TURN_S\n" * 400}  spin\nend", nil, 'lengthy.rb')
  lengthy
end

def forks = Process.wait(fork { spin })

def reuse
  (100...200).each do |number|
    made = Class.new
    made.class_eval("def made_#{number} = sleep(0.003)")
    made.new.send("made_#{number}")
    GC.start if (number % 4).zero?
  end
end

def contender
  5.times { sleep(0.001) } # @contend
end

def gvl
  busy = Thread.new { spin(0.01) while true }
  sleep(0.01)
  puts "holder #{busy.native_thread_id}"
  Thread.new { contender }.join
  busy.kill.join
end

def on_mutex(mutex) = mutex.synchronize { sleep(0.05) }
def on_queue(queue) = queue.pop
def on_thread(thread) = thread.join

def waits
  mutex = Mutex.new
  queue = Queue.new
  threads = Array.new(3) { Thread.new { on_mutex(mutex) } } << Thread.new { on_queue(queue) }
  on_thread(Thread.new { sleep(0.2) })
  queue << 1
  threads.each(&:join)
end

def jit = puts("jit #{defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled? ? 1 : 0}")

ARGV.each { |scene| send(scene.dup.force_encoding('UTF-8')) } # @scene
