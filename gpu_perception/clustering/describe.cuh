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

KERNEL label_points(FRAME) {
  for (int i : each_thread_in_whole_warps(job.cloud.count)) {
    const int id = i < job.cloud.count ? cluster_of_point(job, i) : NONE;
    if (i < job.cloud.count) job.cluster_of[i] = id;
    const float3 p = id == NONE ? float3{} : read_point(job.cloud, i);
    const u32 label = id == NONE ? 0 : read_label(job.labels, i);

    const Run run(id, label);
    const Box box = union_of(run, box_of(p.x, p.y, p.z));
    const double sum[] = {run.sum(double(p.x)), run.sum(double(p.y)), run.sum(double(p.z))};
    if (id == NONE || !run.leads) continue;
    grow(job.clusters[id].box, box);
    for (int axis = 0; axis < 3; ++axis) atomicAdd(&job.clusters[id].sum[axis], sum[axis]);
    if (job.labels.data) vote(job, i, id, label, run.length);
  }
}

// The columns lie one behind the other; see table.py.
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
