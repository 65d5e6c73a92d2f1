// Convex hulls from above. The points are grouped by cluster, and a block gift-wraps each group.
#include "gpu/common.cuh"

struct Place {
  float x;
  float y;
};

struct Span {
  int start;
  int count;
};

struct Job {
  const float* xyz;  // three rows
  const int* cluster_of;
  int point_count;
  int cluster_count;

  Span* groups;  // in members and in wrapped
  Place* members;
  Place* wrapped;

  Span* hulls;  // in corners
  Place* corners;
};

struct Counters {
  int members;
  int corners;
};

// Writes an empty group for each cluster.
KERNEL clear_groups(const Job& __restrict__ job, Counters&) {
  for (int cluster : each_thread(job.cluster_count)) job.groups[cluster] = {};
}

// Reads the points' clusters; writes the groups' sizes.
KERNEL count_members(const Job& __restrict__ job, Counters&) {
  for (int point : each_thread_in_whole_warps(job.point_count)) {
    const int cluster = point < job.point_count ? job.cluster_of[point] : -1;
    const WarpSegment run(cluster);
    if (cluster >= 0 && run.leads) atomicAdd(&job.groups[cluster].count, run.length);
  }
}

// Gives each group room among the members, and empties it again.
KERNEL place_groups(const Job& __restrict__ job, Counters& counters) {
  for (int cluster : each_thread_in_whole_blocks(job.cluster_count)) {
    const bool exists = cluster < job.cluster_count;
    const int start = allocate(counters.members, exists ? job.groups[cluster].count : 0);
    if (exists) job.groups[cluster] = {start, 0};
  }
}

// Reads the points; writes them into their groups, in any order.
KERNEL fill_groups(const Job& __restrict__ job, Counters&) {
  for (int point : each_thread_in_whole_warps(job.point_count)) {
    const int cluster = point < job.point_count ? job.cluster_of[point] : -1;
    const WarpSegment run(cluster);
    const int first = run.from_leader(cluster >= 0 && run.leads ? atomicAdd(&job.groups[cluster].count, run.length) : 0);
    if (cluster >= 0)
      job.members[job.groups[cluster].start + first + run.rank] = {job.xyz[point], job.xyz[job.point_count + point]};
  }
}

// The member that beats all others, in every thread of the block.
template <class Beats>
DEVICE Place best_of(const Place* members, int count, Beats beats) {
  Place best = members[0];
  for (int i : within_block(count))
    if (beats(members[i], best)) best = members[i];
  // Shuffles move plain numbers.
  const auto packed = [](Place place) { return pack_key(__float_as_uint(place.x), __float_as_uint(place.y)); };
  const auto unpacked = [](u64 key) { return Place{__uint_as_float(key_major(key)), __uint_as_float(key_minor(key))}; };
  return unpacked(block_reduce(packed(best), [&](u64 a, u64 b) { return beats(unpacked(b), unpacked(a)) ? b : a; }));
}

// Whether `a` lies further clockwise than `b`, or behind it.
DEVICE bool comes_first(Place from, Place a, Place b) {
  const double ax = double(a.x) - from.x, ay = double(a.y) - from.y, bx = double(b.x) - from.x, by = double(b.y) - from.y;
  return ax * by == ay * bx ? ax * ax + ay * ay > bx * bx + by * by : ax * by > ay * bx;
}

// Reads the groups; writes their hulls, anticlockwise from the corner with the greatest x, and then y.
KERNEL wrap_groups(const Job& __restrict__ job, Counters& counters) {
  __shared__ int start;
  for (int cluster : each_block(job.cluster_count)) {
    const Span group = job.groups[cluster];
    const Place* members = job.members + group.start;
    int count = 0;
    if (group.count) {
      const Place first = best_of(members, group.count, [](Place a, Place b) { return a.x == b.x ? a.y > b.y : a.x > b.x; });
      Place corner = first;
      do {
        if (threadIdx.x == 0) job.wrapped[group.start + count] = corner;
        corner = best_of(members, group.count, [=](Place a, Place b) { return comes_first(corner, a, b); });
      } while (++count < group.count && (corner.x != first.x || corner.y != first.y));
    }
    __syncthreads();
    if (threadIdx.x == 0) job.hulls[cluster] = {start = atomicAdd(&counters.corners, count), count};
    __syncthreads();
    for (int i : within_block(count)) job.corners[start + i] = job.wrapped[group.start + i];
  }
}
