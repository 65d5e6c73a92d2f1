// Step 5: label the points, and give each cluster its centroid, box and class.
#include "clustering/job.cuh"

DEVICE int cluster_of_point(const Job& job, int point) {
  const int cell = job.places[point].cell;
  return cell == NONE ? NONE : job.cells[job.cells[cell].root].cluster;
}

// Counts only rise, so the highest running count that a cluster ever sees is its winner's final one.
DEVICE void vote(const Job& job, int point, int cluster, u32 label, int votes) {
  const auto same_ballot = [&](int other) {
    return cluster_of_point(job, other) == cluster && read_label(job.labels, other) == label;
  };
  const int slot = claim_slot(job, scramble(scramble(cluster) + label), point, same_ballot);
  votes += atomicAdd(&job.slots[slot].count, votes);
  atomicMax(&job.clusters[cluster].vote, pack_key(votes, ~label));
}

// Consecutive points mostly share a cluster, so a warp adds them up and one lane does the atomics.
KERNEL label_points(FRAME) {
  for (int i : each_thread_in_whole_warps(job.cloud.count)) {
    const int cluster = i < job.cloud.count ? cluster_of_point(job, i) : NONE;
    if (i < job.cloud.count) job.cluster_of[i] = cluster;
    const float3 p = cluster == NONE ? float3{} : read_point(job.cloud, i);

    if (job.labels.data) {
      const u32 label = cluster == NONE ? 0 : read_label(job.labels, i);
      const u32 alike = __match_any_sync(WHOLE_WARP, pack_key(cluster, label));
      if (cluster != NONE && lane() == __ffs(alike) - 1) vote(job, i, cluster, label, __popc(alike));
    }

    for (u32 left = __ballot_sync(WHOLE_WARP, cluster != NONE); left;) {
      const int leader = __ffs(left) - 1;
      const bool member = cluster == __shfl_sync(WHOLE_WARP, cluster, leader);
      left &= ~__ballot_sync(WHOLE_WARP, member);
      const Box box = warp_union(member ? box_of(p.x, p.y, p.z) : empty_box());
      const double sum[] = {warp_sum(member ? double(p.x) : 0), warp_sum(member ? double(p.y) : 0),
                            warp_sum(member ? double(p.z) : 0)};
      if (lane() != leader) continue;
      grow(job.clusters[cluster].box, box);
      for (int axis = 0; axis < 3; ++axis) atomicAdd(&job.clusters[cluster].sum[axis], sum[axis]);
    }
  }
}

// All results lie one behind the other, so that a single copy fetches them.
KERNEL write_table(FRAME) {
  const int count = counters.clusters;
  int* sizes = reinterpret_cast<int*>(job.table);
  u32* classes = reinterpret_cast<u32*>(job.table + count);
  float *scores = job.table + 2 * count, *centroids = job.table + 3 * count, *boxes = job.table + 6 * count;

  for (int id : each_thread(count)) {
    const Cluster& cluster = job.clusters[id];
    sizes[id] = cluster.size;
    classes[id] = job.labels.data ? ~key_minor(cluster.vote) : 0;
    scores[id] = job.labels.data ? float(key_major(cluster.vote)) / float(cluster.size) : 1;
    for (int axis = 0; axis < 3; ++axis) {
      const float low = from_ordered(cluster.box.low[axis]), extent = from_ordered(cluster.box.high[axis]) - low;
      centroids[3 * id + axis] = cluster.sum[axis] / cluster.size;
      boxes[7 * id + axis] = low + extent / 2;
      boxes[7 * id + 3 + axis] = extent;
    }
    boxes[7 * id + 6] = 0;
  }
}
