// Step 5: label the points, count their votes, and sample them for the boxes.
#include "lidar/clustering/job.cuh"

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

DEVICE float3 offset_in(const Job& job, const Cluster& cluster, int point) {
  const float3 p = rotate(job.cloud, read_point(job.cloud, point));
  return make_float3(p.x - cluster.origin.x, p.y - cluster.origin.y, p.z - cluster.origin.z);
}

// The draw depends on the point's index alone, so every run and device fits the yaw to the same points.
DEVICE void draw_sample(const Job& job, Cluster& cluster, int point) {
  if (u64(scramble(point)) * cluster.size >> 32 >= SAMPLES) return;
  const int place = atomicAdd(&cluster.samples, 1);
  const float3 p = offset_in(job, cluster, point);
  if (place < 2 * SAMPLES) job.spare_points[cluster.first_sample + place] = make_float4(p.x, p.y, 0, 0);
}

// Reads the cells; writes each point's cluster, and each cluster's samples and votes.
KERNEL label_points(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread_in_whole_warps(job.cloud.count)) {
    const int id = i < job.cloud.count ? cluster_of_point(job, i) : NONE;
    if (i < job.cloud.count) job.places[i].rank = job.cluster_of[i] = id;
    const u32 label = id == NONE ? 0 : read_label(job.labels, i);
    const WarpSegment segment(id, label);
    if (id == NONE) continue;
    draw_sample(job, job.clusters[id], i);
    if (job.labels.data && segment.leads) vote(job, i, id, label, segment.length);
  }
}
