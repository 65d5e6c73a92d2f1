// Step 3: settle the pairs of cells that were too much for one thread, such as two dense blobs just over
// the tolerance apart. Their points are cut into compact tiles, whose boxes rule out nearly every pair.
#include "lidar/clustering/link.cuh"

constexpr int BIN_BITS = 4, BINS = 1 << 3 * BIN_BITS;
constexpr int WORTH_SORTING = 256;

// The place of `p` along a Z-order curve through the box.
DEVICE int bin_of(float4 p, const Box& box) {
  const float coordinates[] = {p.x, p.y, p.z};
  int bin = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const float low = from_ordered(box.low[axis]), extent = from_ordered(box.high[axis]) - low;
    const float share = extent > 0 ? (coordinates[axis] - low) / extent : 0;
    const int level = clamp(int(share * (1 << BIN_BITS)), 0, (1 << BIN_BITS) - 1);
    for (int bit = 0; bit < BIN_BITS; ++bit) bin |= (level >> bit & 1) << (3 * bit + axis);
  }
  return bin;
}

// A counting sort of one cell's points, by the whole block.
DEVICE void sort_by_bin(const Job& job, const Cell& cell) {
  __shared__ int next[BINS];
  float4 *points = job.points + cell.start, *spare = job.spare_points + cell.start;
  for (int bin : within_block(BINS)) next[bin] = 0;
  __syncthreads();
  for (int i : within_block(cell.count)) atomicAdd(&next[bin_of(spare[i] = points[i], cell.box)], 1);
  __syncthreads();
  if (threadIdx.x < WARP) {  // each lane turns its stretch of counts into starts
    int* stretch = next + lane() * (BINS / WARP);
    int total = 0, start = 0;
    for (int i = 0; i < BINS / WARP; ++i) total += stretch[i];
    for (int other = 0; other < WARP; ++other) start += __shfl_sync(WHOLE_WARP, total, other) * (other < lane());
    for (int i = 0; i < BINS / WARP; ++i) {
      const int count = stretch[i];
      stretch[i] = start;
      start += count;
    }
  }
  __syncthreads();
  for (int i : within_block(cell.count)) points[atomicAdd(&next[bin_of(spare[i], cell.box)], 1)] = spare[i];
}

// This lane's point of a cell's tile. The last tile is filled up with its last point.
DEVICE float4 point_of_tile(const Job& job, const Cell& cell, int tile) {
  return job.points[cell.start + min(tile * WARP + lane(), cell.count - 1)];
}

// A block for each crowded cell. Sorts its points, and writes their tiles.
KERNEL tile_crowded_cells(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_block(counters.crowded)) {
    Cell& cell = job.cells[job.crowded[i]];
    const int tiles = divide_up(cell.count, WARP);
    if (threadIdx.x == 0) cell.first_tile = atomicAdd(&counters.tiles, tiles);
    if (cell.count >= WORTH_SORTING) sort_by_bin(job, cell);
    __syncthreads();
    for (int tile : Range(threadIdx.x / WARP, tiles, THREADS / WARP)) {
      const float4 p = point_of_tile(job, cell, tile);
      const Box box = union_of(WarpSegment(tile), box_of(p.x, p.y, p.z));
      if (lane() == 0) job.tiles[cell.first_tile + tile] = {box, job.crowded[i]};
    }
  }
}

// Whether any lane's point `p`, all within `box`, is close to a point of `cell`.
DEVICE bool tile_touches(const Job& job, float4 p, const Box& box, const Cell& cell) {
  const int tiles = divide_up(cell.count, WARP);
  for (int first = 0; first < tiles; first += WARP) {
    const int mine = first + lane();
    const bool in_reach = mine < tiles && may_be_close(job, box, job.tiles[cell.first_tile + mine].box);
    for (u32 left = __ballot_sync(WHOLE_WARP, in_reach); left; left &= left - 1) {
      const int start = (first + __ffs(left) - 1) * WARP, end = min(start + WARP, cell.count);
      bool close = false;
      for (int j = start; j < end; ++j) close |= are_close(job, p, job.points[cell.start + j]);
      if (__any_sync(WHOLE_WARP, close)) return true;
    }
  }
  return false;
}

// A warp for each tile. Reads the undecided neighbours; joins those that it touches.
KERNEL link_crowded_cells(const Job& __restrict__ job, Counters& counters) {
  for (int t : each_warp(counters.tiles)) {
    const Tile tile = job.tiles[t];
    const Cell& cell = job.cells[tile.cell];
    const float4 p = point_of_tile(job, cell, t - cell.first_tile);
    for (u64 left = cell.undecided; left; left &= left - 1) {
      const int other = find_neighbour(job, cell.key, __ffsll(left) - 1);
      if (!may_be_close(job, tile.box, job.cells[other].box)) continue;
      if (__any_sync(WHOLE_WARP, lane() == 0 && joined(job, tile.cell, other))) continue;
      if (tile_touches(job, p, tile.box, job.cells[other]) && lane() == 0) join(job, tile.cell, other);
    }
  }
}
