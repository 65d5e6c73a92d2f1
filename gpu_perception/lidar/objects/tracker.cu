// Tracks a scan's clusters: the counterpart of cpu.py.
#include "lidar/objects/bodies.cuh"
#include "lidar/objects/measure/measure.cuh"

DEVICE Pairing pairing_of(const Job& job, const Counters& counters) { return {counters.alive, job.now.count, job.boxes, job.offers}; }

// Word by word, which is the quick way to and from the host.
template <class T>
DEVICE void copy_items(T* target, const T* source, int count) {
  for (int i : each_thread(count * sizeof(T) / sizeof(int))) reinterpret_cast<int*>(target)[i] = reinterpret_cast<const int*>(source)[i];
}

// Copies the inputs from the host, and empties the scratch buffers.
KERNEL prepare(const Job& __restrict__ job, Counters& counters) {
  copy_items(job.old, job.table, job.old_count), copy_items(job.clusters, job.given, job.now.count);
  copy_items(job.shadows, job.given_shadows, SHADOW_SECTORS);
  for (int i : each_thread(job.old_count)) job.offers[i] = NO_OFFER;
  for (int i : each_thread(job.now.count)) job.pairs[i] = {NONE};
  for (int i : each_thread(job.now.free.sensors * PIXELS)) job.nearest[i] = ordered(INF);
  for (int i : each_thread(job.now.free.sensors * ROWS)) job.used[i] = false;
  for (int i : each_thread(job.now.count * SAMPLES)) job.winners[i] = 0;
}

DEVICE Box in_fixed_frame(const Job& job, const Cluster& cluster) {
  double box[7], p[3];
  for (int i = 0; i < 7; ++i) box[i] = clamp(cluster.box[i], -FARTHEST_BOX, FARTHEST_BOX);
  for (int i = 0; i < 3; ++i) p[i] = job.to_fixed[3 * i] * box[0] + job.to_fixed[3 * i + 1] * box[1] + job.to_fixed[3 * i + 2] * box[2] + job.shift[i];
  return {{p[0], p[1]}, p[2], box[3], box[4], box[5], Complex{cos(box[6]), sin(box[6])} * job.turn, double(cluster.label), 1, 1, 1};
}

// One block lists the tracks that are alive, with their predicted boxes, and behind these the clusters' boxes.
KERNEL predict(const Job& __restrict__ job, Counters& counters) {
  int count = 0;
  for (int i : each_thread_in_whole_blocks(job.old_count)) {
    const Track& track = job.old[min(i, job.old_count - 1)];
    const bool is_recent = track.seen_at >= job.alive_since || (job.is_in_time && track.misses == 0);
    const bool is_alive = i < job.old_count && is_recent && track.misses <= fmin(2 * track.hits, double(MOST_MISSES));
    const PrefixSum<int> sum = block_prefix_sum(int(is_alive));
    if (is_alive) job.alive[count + sum.before] = i, job.boxes[count + sum.before] = predicted(track, job.time);
    count += sum.total;
  }
  for (int i : each_thread(job.now.count)) job.boxes[count + i] = in_fixed_frame(job, job.clusters[i]);
  if (threadIdx.x == 0) counters.alive = count;
}

// Reads the boxes; writes the offers.
KERNEL offer_boxes(const Job& __restrict__ job, Counters& counters) { make_offers(pairing_of(job, counters)); }

// Gives a cluster its track, and says what is to be measured of it.
DEVICE void follow(const Job& job, int number, Track track, const Box& box, const Pair& pair) {
  const double gap = job.time - track.seen_at;
  const Complex shift = gap * track.velocity + pair.surprise;
  track.box = box;
  advance(track, gap);
  fuse(track, shift, gap, BOX_NOISE * (1 + track.misses) + pair.resized);
  track.seen_at = job.time, track.misses = 0, ++track.hits;

  const Body body = job.bodies[number] = body_of(job, job.tracks[number] = track, gap);
  const double lag = fmax(TELLING_SHIFT * box.length / fmax(length_of(track.velocity), 1.), USUAL_LAG);
  job.subjects[number] = {job.now.ids[number] = track.id, float(box.length), float(lag), track.belief > 0,
                          {float(track.velocity.x), float(track.velocity.y)},
                          {float(track.acceleration.x), float(track.acceleration.y)}, {float(body.axis.x), float(body.axis.y)}};
}

// One block makes the new table: the clusters' tracks, and then the unseen ones.
KERNEL assign_tracks(const Job& __restrict__ job, Counters& counters) {
  const Pairing pairing = pairing_of(job, counters);
  int born = 0, unseen = 0;
  for (int i : each_thread_in_whole_blocks(pairing.track_count)) {
    const bool is_unseen = i < pairing.track_count && job.offers[i] == NO_OFFER;
    const PrefixSum<int> sum = block_prefix_sum(int(is_unseen));
    if (i < pairing.track_count) accept_offer(pairing, i, job.pairs);
    if (is_unseen && unseen + sum.before < job.max_tracks) {
      Track track = job.old[job.alive[i]];
      ++track.misses;
      widen_if_a_hidden_vehicle(track);
      job.tracks[job.now.count + unseen + sum.before] = track;
    }
    unseen += sum.total;
  }
  __syncthreads();
  for (int i : each_thread_in_whole_blocks(job.now.count)) {
    const Pair pair = job.pairs[min(i, job.now.count - 1)];
    const PrefixSum<int> sum = block_prefix_sum(int(i < job.now.count && pair.track == NONE));
    Track newborn = {};
    newborn.vv = FIRST_SPEED * FIRST_SPEED, newborn.aa = ACCELERATION * ACCELERATION;
    newborn.id = (job.first_id + born + sum.before) & 0x7fffffff, newborn.born_at = newborn.seen_at = job.time;
    if (i < job.now.count) follow(job, i, pair.track == NONE ? newborn : job.old[job.alive[pair.track]], pairing.box(i), pair);
    born += sum.total;
  }
  if (threadIdx.x == 0) counters.born = born, counters.unseen = min(unseen, job.max_tracks);
}

DEVICE Result result_of(const Job& job, const Track& track, const Cluster& cluster, bool is_completed) {
  constexpr double PI = 3.141592653589793;
  Result result = {int(track.id)};
  for (int i = 0; i < 7; ++i) result.box[i] = cluster.box[i];
  if (is_completed) {
    const Complex centre = along(job.turn, track.centre - job.origin) + job.sensor, axis = along(job.turn, track.heading);
    const double yaw = atan2(axis.y, axis.x) + PI / 2 * (1 + (track.across > track.along));
    result.box[0] = centre.x, result.box[1] = centre.y, result.box[6] = fmod(yaw + PI, PI) - PI / 2;
    result.box[3] = fmax(track.along, track.across), result.box[4] = fmin(track.along, track.across);
  }
  for (int i = 0; i < 3; ++i) result.velocity[i] = track.moving ? track.velocity.x * job.to_fixed[i] + track.velocity.y * job.to_fixed[3 + i] + 0. : 0;
  const double suspected = track.moving ? 0 : length_of(track.velocity);
  result.moving = track.moving, result.age = job.time - track.born_at;
  result.velocity_stddev = fmax(sqrt(track.vv + suspected * suspected), job.slowest / 2);
  result.heading = track.moving ? atan2f(result.velocity[1], result.velocity[0]) : result.box[6];
  result.label = name_of(track) && (cluster.label == 0 || cluster.label == NOT_GROUND) ? name_of(track) : cluster.label;
  return result;
}

// A warp for each track, so that none waits for another's branches. Reads the measurements; writes the results.
KERNEL update_tracks(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_warp(lane() ? 0 : job.now.count)) {
    Track track = job.tracks[i];
    update_motion(job, track, job.found[i]);
    const bool is_vehicle = job.bodies[i].exists && update_body(job, track, job.bodies[i], job.found[i], job.clusters[i].parted);
    job.tracks[i] = track, job.results[i] = result_of(job, track, job.clusters[i], is_vehicle && job.remember_size);
  }
}

// Copies the new table, the results and the measurements to the host.
KERNEL hand_over(const Job& __restrict__ job, Counters& counters) {
  copy_items(job.table, job.tracks, job.now.count + counters.unseen);
  copy_items(job.host_results, job.results, job.now.count), copy_items(job.measurements, job.found, job.now.count);
  copy_items(job.host_subjects, job.subjects, job.now.count);
}
