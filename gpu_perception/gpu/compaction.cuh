// Keeps some items in their order, by two kernels of the same grid. Each block has one stretch of the items.
// An item's weight is 1 if it is kept. With pack_key, a weight can count for two lists at once.
#include "gpu/common.cuh"

// The block's items, in whole tiles: the index may pass `count` in the last one.
DEVICE Range own_stretch(int count) {
  const int length = divide_up(divide_up(count, THREADS), gridDim.x) * THREADS, first = blockIdx.x * length;
  return Range(first + threadIdx.x, min(first + length, divide_up(count, THREADS) * THREADS), THREADS);
}

// The first kernel: writes the sum of each block's weights.
template <class T, class Weigh>
DEVICE void count_kept(int count, T* of_block, Weigh weight_of) {
  T sum = 0;
  for (int i : own_stretch(count))
    if (i < count) sum += weight_of(i);
  sum = block_prefix_sum(sum).total;
  if (threadIdx.x == 0) of_block[blockIdx.x] = sum;
}

// The sum of the first so many blocks' weights.
template <class T>
DEVICE T kept_by_blocks(const T* of_block, int blocks) {
  T sum = 0;
  for (int block : within_block(blocks)) sum += of_block[block];
  return block_prefix_sum(sum).total;
}

// The second kernel: calls visit(item, its weight, the sum of the weights before it) for every item.
template <class T, class Weigh, class Visit>
DEVICE void place_kept(int count, const T* of_block, Weigh weight_of, Visit visit) {
  T before = kept_by_blocks(of_block, blockIdx.x);
  for (int i : own_stretch(count)) {
    const T weight = i < count ? weight_of(i) : 0;
    const PrefixSum<T> sum = block_prefix_sum(weight);
    if (i < count) visit(i, weight, before + sum.before);
    before += sum.total;
  }
}
