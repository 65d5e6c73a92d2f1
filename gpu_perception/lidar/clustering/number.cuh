// Step 4: keep the components within the size limits, and number them from the largest down.
#include "lidar/clustering/link.cuh"
#include "lidar/clustering/whole/selection.cuh"

// Reads the forest; writes each cell's root, and each root's size and first point.
KERNEL sum_components(const Job& __restrict__ job, Counters& counters) {
  const int cells = cell_count(counters);
  for (int id : each_thread_in_whole_warps(cells)) {
    const int root = id < cells ? job.cells[id].root = find_root(job.parents, id) : NONE;
    const WarpSegment segment(root);
    const int size = segment.sum(id < cells ? job.cells[id].count : 0);
    const int first_point = segment.least(id < cells ? job.cells[id].first_point : 0);
    if (root == NONE || !segment.leads) continue;
    atomicAdd(&job.cells[root].component_size, size);
    if (first_point < job.cells[root].first_point) atomicMin(&job.cells[root].first_point, first_point);
  }
}

// Reads the roots; writes a sort key for each that is within the size limits.
KERNEL select_components(const Job& __restrict__ job, Counters& counters) {
  for (int id : each_thread(cell_count(counters))) {
    const Cell& cell = job.cells[id];
    if (cell.component_size > job.max_points)
      atomicAdd(&counters.oversized, 1);
    else if (cell.component_size >= job.min_points)
      job.keys[atomicAdd(&counters.clusters, 1)] = pack_key(~cell.component_size, cell.first_point);
  }
  if (job.labels.data) empty_slots(job);  // for the votes
}

// The keys after so many passes of merge_runs, which go back and forth between two halves of the buffer.
DEVICE u64* keys_after(const Job& job, int count, int passes) { return job.keys + passes % 2 * count; }

constexpr int WAYS = 256;

DEVICE int run_length_after(int passes) { return 1 << 8 * passes; }

// A merge sort whose length is known only on the device. Each pass merges WAYS sorted runs: a warp takes one
// key, its lanes count the smaller keys in each run, and their sum is the key's place. Keys are distinct.
KERNEL merge_runs(const Job& __restrict__ job, Counters& counters, int pass) {
  const int count = counters.clusters, run = run_length_after(pass);
  if (run >= count) return;
  const u64* keys = keys_after(job, count, pass);
  for (int i : each_warp(count)) {
    const u64 key = keys[i];
    const int group = i - i % (run * WAYS), end = min(group + run * WAYS, count);
    int smaller = 0;
    for (int start : Range(group + lane() * run, end, WARP * run)) {
      int low = start, high = min(start + run, end);
      while (low < high) {
        const int middle = (low + high) / 2;
        if (keys[middle] < key) low = middle + 1;
        else high = middle;
      }
      smaller += low - start;
    }
    const int place = group + warp_sum(smaller);
    if (lane() == 0) keys_after(job, count, pass + 1)[place] = key;
  }
}

// Reads the sorted keys; writes each root's cluster, and starts that cluster's record. Also writes the shadows.
KERNEL number_clusters(const Job& __restrict__ job, Counters& counters) {
  const int count = counters.clusters;
  int passes = 0;
  while (run_length_after(passes) < count) ++passes;
  for (int id : each_thread(count)) {
    const int first_point = key_minor(keys_after(job, count, passes)[id]);
    Cell& root = job.cells[job.cells[job.places[first_point].cell].root];
    root.cluster = id;
    const float3 origin = rotate(job.cloud, read_point(job.cloud, first_point));
    const int first_sample = atomicAdd(&counters.samples, min(root.component_size, 2 * SAMPLES));
    const float drop = job.whole ? drop_of(job, job.fragments[root.fragment]) : 0;
    const bool parted = job.whole && root.fragment < job.zone_count, tile = job.whole && is_tile(job, root.fragment);
    job.clusters[id] = {{}, 0, empty_box(), origin, root.component_size, first_sample, 0, 0, drop, parted, tile};
  }
  for (int sector : each_thread(SHADOW_SECTORS)) counters.shadows[sector] = nearest_obstacle(job, sector);
}
