// Step 2, first half: the flat patches vote for the plane's tilt and level.
#include "lidar/segmentation/ground/cells.cuh"

constexpr int TILTS_A_SIDE = 2 * TILTS + 1, TILT_COUNT = TILTS_A_SIDE * TILTS_A_SIDE, TILT_BITS = 9;
constexpr int VOTERS_A_THREAD = WEDGES * VOTERS / THREADS;
static_assert(BINS == THREADS, "a histogram has a thread for each bin");
static_assert(TILT_COUNT <= 1 << TILT_BITS && PATCHES <= THREADS);

// This thread's share of Job::voters, kept in registers.
class Voters {
 public:
  DEVICE explicit Voters(const Job& job) {
    for (int i = 0; i < VOTERS_A_THREAD; ++i) own[i] = job.voters[threadIdx.x * VOTERS_A_THREAD + i];
  }
  DEVICE const Sample* begin() const { return own; }
  DEVICE const Sample* end() const { return own + VOTERS_A_THREAD; }
  DEVICE int wedge() const { return threadIdx.x * VOTERS_A_THREAD / VOTERS; }

 private:
  Sample own[VOTERS_A_THREAD];
};

DEVICE Plane tilted_plane(int tilt, float step) {
  return {(tilt % TILTS_A_SIDE - TILTS) * step, (tilt / TILTS_A_SIDE - TILTS) * step, 0, 0};
}

// Counted downwards; it may lie outside the histogram.
DEVICE int bin_of(const Sample& sample, const Plane& tilted) {
  const float depth = ((HIGHEST_PLANE - sample.z) + tilted.slope_y * sample.y) + tilted.slope_x * sample.x;
  return int(depth * (1 / BIN_HEIGHT));
}

// Fills `histogram`, which is shared. Returns the support of this thread's level: its bin and the next.
template <class Weigh>
DEVICE int fill_histogram(int* histogram, const Voters& voters, const Plane& tilted, Weigh weigh) {
  histogram[threadIdx.x] = 0;
  __syncthreads();
  for (const Sample& voter : voters) {
    const int bin = bin_of(voter, tilted), weight = weigh(voter);
    if (weight && bin >= 0 && bin < BINS) atomicAdd(&histogram[bin], weight);
  }
  __syncthreads();
  return threadIdx.x + 1 < BINS ? histogram[threadIdx.x] + histogram[threadIdx.x + 1] : 0;
}

// The first thread of those with the largest score.
DEVICE int block_argmax(int score) {
  return THREADS - 1 - int(block_max(i64(score) * THREADS + (THREADS - 1 - threadIdx.x)) & (THREADS - 1));
}

// The least and the greatest range of this wedge's voters in some bins: ∞ and 0 if there are none.
DEVICE float2 extent_in_wedge(const Voters& voters, const Plane& tilted, int first_bin, int last_bin) {
  float start = INF, end = 0;
  for (const Sample& voter : voters) {
    const int bin = bin_of(voter, tilted);
    if (voter.weight && bin >= first_bin && bin <= last_bin)
      start = fminf(start, voter.range), end = fmaxf(end, voter.range);
  }
  const WarpSegment wedge(voters.wedge());
  return {from_ordered(wedge.least(ordered(start))), from_ordered(wedge.greatest(ordered(end)))};
}

// The winner is a table's top if a distinct lower level shows in most of its directions.
// A road on a bank looks the same, but in some directions it goes on, and it has no gaps.
DEVICE int floor_under(int level, const Voters& voters, const Plane& tilted) {
  __shared__ int counts[BINS];
  const auto is_near = [](const Sample& voter) { return int(voter.weight && voter.range < TABLE_RANGE); };
  const int support = fill_histogram(counts, voters, tilted, is_near), depth = threadIdx.x - level;
  const int lower = block_argmax(depth >= LOWEST_TABLE && depth <= HIGHEST_TABLE ? support : 0);
  if (lower == 0) return level;

  const int halfway = (level + lower) / 2;
  const float top_ends = extent_in_wedge(voters, tilted, max(2 * level - halfway, 0), halfway).y;
  const float lower_starts = extent_in_wedge(voters, tilted, halfway + 1, lower + 1).x;
  const bool leads = WarpSegment(voters.wedge()).leads;
  enum { ON_TOP, UNDER, ONWARDS, GAPS, BETWEEN, SUMS };
  int sums[SUMS];
  sums[ON_TOP] = leads & (extent_in_wedge(voters, tilted, level, level + 1).x < TABLE_RANGE);
  sums[UNDER] = leads & (extent_in_wedge(voters, tilted, lower, lower + 1).x < TABLE_RANGE);
  sums[ONWARDS] = leads && top_ends > TABLE_SIZE && lower_starts >= TABLE_RANGE;
  sums[GAPS] = leads && lower_starts < top_ends;
  sums[BETWEEN] = depth >= 2 && depth < lower - level ? counts[threadIdx.x] : 0;
  block_sums(sums);
  const bool distinct = sums[BETWEEN] < 2 * (counts[lower] + counts[lower + 1]);
  const bool is_table = distinct && sums[ON_TOP] && sums[ON_TOP] < 2 * sums[UNDER] && sums[ONWARDS] < 2 + sums[GAPS];
  return is_table ? lower : level;
}

// The plane of the best tilt and, for that, the best level. For a whole block.
DEVICE Plane elect_plane(const Job& job, const Counters& counters, const Voters& voters) {
  __shared__ int votes[BINS];
  Plane plane = tilted_plane(~counters.best_tilt & ((1 << TILT_BITS) - 1), job.tilt_step);
  const int support = fill_histogram(votes, voters, plane, [](const Sample& voter) { return voter.weight; });
  const PrefixSum<int> deep = block_prefix_sum(threadIdx.x + SUNKEN < BINS ? votes[threadIdx.x + SUNKEN] : 0);
  const int sunken = deep.total - deep.before;
  const int level = floor_under(block_argmax(threadIdx.x + 1 < BINS ? support - sunken : -1), voters, plane);
  plane.height = HIGHEST_PLANE - BIN_HEIGHT * (level + 1);
  return plane;
}

// A block for each wedge. Reads the cells; writes which are flat, and a sample for each patch.
KERNEL pick_samples(const Job& __restrict__ job, Counters& counters) {
  const int wedge = blockIdx.x, first_sector = wedge * PATCH_SECTORS, patch = threadIdx.x;
  for (int i : within_block(RINGS * PATCH_SECTORS)) {
    const int ring = i / PATCH_SECTORS, sector = first_sector + i % PATCH_SECTORS;
    job.cells[ring * SECTORS + sector].flat = is_flat(job.cells, ring, sector, job.flat_span);
  }
  if (threadIdx.x < VOTERS) job.voters[wedge * VOTERS + threadIdx.x] = {};
  __syncthreads();

  float lowest = INF, top = 0;
  int lowest_ring = 0, lowest_sector = 0;
  bool flat = true;
  for (int i = 0; i < PATCH_RINGS * PATCH_SECTORS && patch < PATCHES; ++i) {
    const int ring = patch * PATCH_RINGS + i / PATCH_SECTORS, sector = first_sector + i % PATCH_SECTORS;
    const Cell cell = job.cells[ring * SECTORS + sector];
    flat &= cell.flat;
    if (from_ordered(cell.lowest) < lowest)
      lowest = from_ordered(cell.lowest), top = from_ordered(cell.top), lowest_ring = ring, lowest_sector = sector;
  }
  const bool below = lowest < HIGHEST_PLANE;
  const int rank = block_prefix_sum(int(below && flat)).before;
  if (patch >= PATCHES) return;

  const bool chosen = below && rank < VOTERS;
  const float radius = radius_of(lowest_ring);
  const float2 direction = direction_of(lowest_sector);
  const int weight = (VOTERS - rank) * (VOTERS - rank) * min(patch + 1, SMALL_PATCHES);
  const Sample sample = {radius * direction.x, radius * direction.y, lowest, radius, top - lowest, weight};
  if (chosen && flat) job.voters[wedge * VOTERS + rank] = sample;
  job.uprights[wedge * PATCHES + patch] = chosen && !flat ? sample : Sample{};
}

// A block for each tilt. Reads the voters; writes the tilt whose levels are sharpest.
KERNEL vote_for_tilt(const Job& __restrict__ job, Counters& counters) {
  __shared__ int votes[BINS];
  const int tilt = blockIdx.x;
  const auto weigh = [](const Sample& voter) { return voter.weight; };
  const u64 support = fill_histogram(votes, Voters(job), tilted_plane(tilt, job.tilt_step), weigh);
  const int steps = abs(tilt % TILTS_A_SIDE - TILTS) + abs(tilt / TILTS_A_SIDE - TILTS);
  const u64 score = block_prefix_sum(support * support).total * (LEVEL_PREFERENCE - steps);
  if (threadIdx.x == 0) atomicMax(&counters.best_tilt, score << TILT_BITS | ((1 << TILT_BITS) - 1 - tilt));
}
