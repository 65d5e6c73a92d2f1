// Types, loops and warp helpers that every kernel file uses.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;

#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
#define DEVICE __device__ __forceinline__
#define INF __int_as_float(0x7f800000)
#define NOT_A_NUMBER __int_as_float(0x7fc00000)  // NumPy's

constexpr int THREADS = 256;
constexpr int WARP = 32;
constexpr u32 WHOLE_WARP = 0xffffffff;

// A strided range of indices, for range-based loops.
class Range {
 public:
  DEVICE Range(int first, int count, int stride) : index(first), count(count), stride(stride) {}
  DEVICE Range begin() const { return *this; }
  DEVICE int end() const { return count; }
  DEVICE bool operator!=(int end) const { return index < end; }
  DEVICE void operator++() { index += stride; }
  DEVICE int operator*() const { return index; }

 private:
  int index, count, stride;
};

DEVICE int lane() { return threadIdx.x % WARP; }
DEVICE int divide_up(int value, int by) { return (value + by - 1) / by; }
DEVICE int clamp(int value, int low, int high) { return min(max(value, low), high); }
DEVICE float clamp(float value, float low, float high) { return fminf(fmaxf(value, low), high); }

// Share `count` items among the grid's threads, its warps, its blocks, or the threads of this block.
DEVICE Range each_thread(int count) {
  return Range(blockIdx.x * THREADS + threadIdx.x, count, gridDim.x * THREADS);
}
DEVICE Range each_warp(int count) {
  return Range((blockIdx.x * THREADS + threadIdx.x) / WARP, count, gridDim.x * THREADS / WARP);
}
DEVICE Range each_block(int count) { return Range(blockIdx.x, count, gridDim.x); }
DEVICE Range within_block(int count) { return Range(threadIdx.x, count, THREADS); }

// As each_thread, but warps or blocks stay whole: the index may pass `count` in the last one.
DEVICE Range each_thread_in_whole_warps(int count) { return each_thread(divide_up(count, WARP) * WARP); }
DEVICE Range each_thread_in_whole_blocks(int count) { return each_thread(divide_up(count, THREADS) * THREADS); }

template <class T, class Combine>
DEVICE T warp_reduce(T value, Combine combine) {
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
  return value;
}

template <class T>
DEVICE T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}
template <class T>
DEVICE T warp_min(T value) {
  return warp_reduce(value, [](T a, T b) { return b < a ? b : a; });
}
template <class T>
DEVICE T warp_max(T value) {
  return warp_reduce(value, [](T a, T b) { return b > a ? b : a; });
}

// A segmented reduction: a segment is a stretch of neighbouring lanes with the same keys. Consecutive lidar points
// mostly share a cell and a cluster, so a segment is summed up by shuffles and only its first lane does the atomics.
class WarpSegment {
 public:
  template <class... Keys>
  DEVICE explicit WarpSegment(Keys... keys) {
    leads = ((keys != __shfl_up_sync(WHOLE_WARP, keys, 1)) | ... | (lane() == 0));
    const u32 leaders = __ballot_sync(WHOLE_WARP, leads), later = leaders >> lane() >> 1;
    rank = __clz(leaders << (WARP - 1 - lane()));
    length = later ? __ffs(later) : WARP - lane();
  }

  bool leads;
  int rank;    // within the segment
  int length;  // from this lane to the segment's end

  // The result is whole in the leading lane.
  template <class T, class Combine>
  DEVICE T reduce(T value, Combine combine) const {
    for (int distance = 1; distance < WARP; distance *= 2) {
      const T other = __shfl_down_sync(WHOLE_WARP, value, distance);
      if (distance < length) value = combine(value, other);
    }
    return value;
  }
  template <class T>
  DEVICE T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }
  DEVICE int least(int value) const {
    return reduce(value, [](int a, int b) { return min(a, b); });
  }
  DEVICE int greatest(int value) const {
    return reduce(value, [](int a, int b) { return max(a, b); });
  }
  template <class T>
  DEVICE T from_leader(T value) const {
    return __shfl_sync(WHOLE_WARP, value, lane() - rank);
  }
};

template <class T>
struct PrefixSum { T before, total; };

// The sum of `value` over the block's earlier threads, and over all of them.
template <class T>
DEVICE PrefixSum<T> block_prefix_sum(T value) {
  __shared__ T of_warp[THREADS / WARP];
  T through = value;
  for (int distance = 1; distance < WARP; distance *= 2) {
    const T before = __shfl_up_sync(WHOLE_WARP, through, distance);
    if (lane() >= distance) through += before;
  }
  __syncthreads();  // the call before may still be reading
  if (lane() == WARP - 1) of_warp[threadIdx.x / WARP] = through;
  __syncthreads();
  PrefixSum<T> sum = {through - value, 0};
  for (int warp = 0; warp < THREADS / WARP; ++warp) {
    if (warp < threadIdx.x / WARP) sum.before += of_warp[warp];
    sum.total += of_warp[warp];
  }
  return sum;
}

// Takes `count` items from a counter for each thread, and returns the first. Atomics on one address queue
// up, so the block does a single one.
template <class T>
DEVICE T allocate(T& counter, T count) {
  __shared__ T start;
  const PrefixSum<T> sum = block_prefix_sum(count);
  if (threadIdx.x == 0 && sum.total) start = atomicAdd(&counter, sum.total);
  __syncthreads();
  return start + sum.before;
}

// Every thread gets the same result.
template <class T, class Combine>
DEVICE T block_reduce(T value, Combine combine) {
  __shared__ T of_warp[THREADS / WARP];
  value = warp_reduce(value, combine);
  __syncthreads();  // the call before may still be reading
  if (lane() == 0) of_warp[threadIdx.x / WARP] = value;
  __syncthreads();
  value = of_warp[0];
  for (int warp = 1; warp < THREADS / WARP; ++warp) value = combine(value, of_warp[warp]);
  return value;
}

template <class T>
DEVICE T block_max(T value) {
  return block_reduce(value, [](T a, T b) { return b > a ? b : a; });
}

// Replaces each value by its sum over the block.
template <class T, int COUNT>
DEVICE void block_sums(T (&values)[COUNT]) {
  __shared__ T of_warp[THREADS / WARP][COUNT], totals[COUNT];
  for (int i = 0; i < COUNT; ++i) {
    const T sum = warp_sum(values[i]);
    if (lane() == 0) of_warp[threadIdx.x / WARP][i] = sum;
  }
  __syncthreads();
  if (threadIdx.x < COUNT) {
    T total = 0;
    for (const T* sums : of_warp) total += sums[threadIdx.x];
    totals[threadIdx.x] = total;
  }
  __syncthreads();
  for (int i = 0; i < COUNT; ++i) values[i] = totals[i];
}

// Adds every thread's `shares` to a struct of int counters, with one atomic for each block and counter.
template <class Ints>
DEVICE void add_up(Ints& counters, const Ints& shares) {
  constexpr int COUNT = sizeof(Ints) / sizeof(int);
  __shared__ int of_warp[THREADS / WARP][COUNT];
  for (int i = 0; i < COUNT; ++i) {
    const int sum = warp_sum(reinterpret_cast<const int*>(&shares)[i]);
    if (lane() == 0) of_warp[threadIdx.x / WARP][i] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= COUNT) return;
  int sum = 0;
  for (const int* sums : of_warp) sum += sums[threadIdx.x];
  if (sum) atomicAdd(reinterpret_cast<int*>(&counters) + threadIdx.x, sum);
}

// Floats as integers of the same order, for atomicMin and atomicMax.
DEVICE int ordered(float value) {
  const int bits = __float_as_int(value);
  return bits < 0 ? bits ^ 0x7fffffff : bits;
}
DEVICE float from_ordered(int bits) { return __int_as_float(bits < 0 ? bits ^ 0x7fffffff : bits); }

// One to one, and good enough at mixing bits for hashing.
DEVICE u32 scramble(u32 value) {
  value *= 0x9e3779b1u;
  return value ^ value >> 15;
}

// A key that sorts by `major`, then by `minor`.
DEVICE u64 pack_key(u32 major, u32 minor) { return u64(major) << 32 | minor; }
DEVICE u32 key_major(u64 key) { return u32(key >> 32); }
DEVICE u32 key_minor(u64 key) { return u32(key); }

// Copies `count` words, and clears `zeros` more behind them.
KERNEL copy_words(u64* target, const u64* source, int count, int zeros) {
  for (int i : within_block(count + zeros)) target[i] = i < count ? source[i] : 0;
}
