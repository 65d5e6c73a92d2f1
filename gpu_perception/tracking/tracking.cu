// One step of tracking: the counterpart of cpu.py, which describes the method. model.py has the constants.
#include "tracking/pairs.cuh"

constexpr int NONE = -1;
constexpr u64 NO_OFFER = ~u64(0);  // its key_minor is NONE

struct Match {
  int track;
  bool merged;  // another track has vanished into this box
};

struct Job {
  double time;
  double elapsed;
  double coast_time;
  Viewpoint viewpoint;
  int max_tracks;
  int track_count;
  int box_count;
  u32 next_id;

  const Sighting* sightings;
  Track* tracks;
  u64* offers;  // for each track, the best pack_key(cost, box)
  Track* boxes;  // each as a new track; they become the next frame's tracks, with the unseen ones behind them
  Match* matches;
  int* ids;
  double* velocities;
};

struct Counters {
  int born;
  int tracks;
};

DEVICE void predict(const Job& job, Track& track) {
  const double dt = job.elapsed, q = ACCELERATION * ACCELERATION;
  const bool recent = job.time - track.seen_at <= job.coast_time || (!track.misses && dt < SLOWEST_FRAME);
  // One that was hardly seen is mostly clutter, and would soon reach for everything around it.
  track.alive = recent && track.misses <= min(2 * track.hits, MOST_MISSES);
  for (int axis = 0; axis < 3; ++axis) track.position[axis] += dt * track.velocity[axis];
  track.pp += 2 * dt * track.pv + dt * dt * track.vv + q * dt * dt * dt * dt / 4;
  track.pv += dt * track.vv + q * dt * dt * dt / 2;
  track.vv += q * dt * dt;
}

DEVICE Track as_new_track(Sighting seen, double time) {
  for (double& value : seen.box) value = fmin(fmax(value, -FARTHEST), FARTHEST);
  const double* box = seen.box;
  return {{box[0], box[1], box[2]}, {box[3], box[4], box[5]}, {}, cos(box[6]), sin(box[6]),
          NOISE * NOISE, 0, FIRST_SPEED * FIRST_SPEED, seen.label, time, seen.scale, NONE, 1, 0, true};
}

// Reads the sightings; writes each as a new track, and predicts the old tracks.
KERNEL prepare(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.box_count)) {
    job.boxes[i] = as_new_track(job.sightings[i], job.time);
    job.matches[i] = {NONE, false};
  }
  for (int i : each_thread(job.track_count)) {
    predict(job, job.tracks[i]);
    job.offers[i] = NO_OFFER;
  }
}

// Writes each box's squared distance to the nearest track that is no candidate. Lane k holds the k-th least.
KERNEL limit_reaches(const Job& __restrict__ job, Counters& counters) {
  static_assert(CANDIDATES < WARP);
  for (int box : each_warp(job.box_count)) {
    double sorted = INF;
    for (int first = 0; first < job.track_count; first += WARP) {
      const int i = first + lane();
      const double own = i < job.track_count ? squared_distance(job.tracks[i], job.boxes[box]) : INF;
      const double limit = __shfl_sync(WHOLE_WARP, sorted, CANDIDATES);
      for (u32 left = __ballot_sync(WHOLE_WARP, own < limit); left; left &= left - 1) {
        const double value = __shfl_sync(WHOLE_WARP, own, __ffs(left) - 1), before = __shfl_up_sync(WHOLE_WARP, sorted, 1);
        if (value < sorted) sorted = lane() ? fmax(value, before) : value;
      }
    }
    if (lane() == CANDIDATES) job.boxes[box].squared_reach = sorted;
  }
}

// As pack_key(cost, track): the cheapest track that has no better offer than this box's.
DEVICE u64 best_track_for(const Job& job, int box) {
  const volatile u64* offers = job.offers;
  u64 best = NO_OFFER;
  for (int i : Range(lane(), job.track_count, WARP)) {
    if (!are_near(job.tracks[i], job.boxes[box])) continue;
    const Pair pair(job.tracks[i], job.boxes[box], job.viewpoint);
    const u32 cost = __float_as_int(pair.cost);
    if (pair.distance < gate_of(job.tracks[i]) && pack_key(cost, box) < offers[i] && pack_key(cost, i) < best)
      best = pack_key(cost, i);
  }
  return warp_min(best);
}

// A warp makes an offer for its box, and then looks after the box that it ousted. In whatever order that
// happens, it ends as taking the pairs best first would (the suitor algorithm of Manne and Halappanavar, 2014).
KERNEL make_offers(const Job& __restrict__ job, Counters& counters) {
  for (int box : each_warp(job.box_count))
    while (box != NONE) {
      const u64 best = best_track_for(job, box), offer = pack_key(key_major(best), box);
      if (best == NO_OFFER) break;
      const u64 held = __shfl_sync(WHOLE_WARP, lane() ? 0 : atomicMin(&job.offers[key_minor(best)], offer), 0);
      if (offer < held) box = key_minor(held);
    }
}

// Reads the offers; writes each box's track.
KERNEL accept_offers(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.track_count))
    if (job.offers[i] != NO_OFFER) job.matches[key_minor(job.offers[i])].track = i;
}

DEVICE bool can_merge(const Track& track) { return track.hits >= ESTABLISHED && track.misses < LONGEST_MERGE; }

// Finds the tracks that vanished into the grown box of one that moves otherwise.
KERNEL find_merges(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_warp(job.track_count)) {
    Track& track = job.tracks[i];
    if (job.offers[i] != NO_OFFER || !can_merge(track)) continue;
    for (int j : Range(lane(), job.box_count, WARP)) {
      const Track& box = job.boxes[j];
      if (job.matches[j].track == NONE || !are_near(track, box)) continue;
      const Track& host = job.tracks[job.matches[j].track];
      double speed = 0;
      for (int axis = 0; axis < 3; ++axis) speed += fabs(track.velocity[axis] - host.velocity[axis]);
      if (can_merge(host) && speed / box.scale > MERGE_SPEED &&
          Pair(track, box, job.viewpoint).distance < MERGE_DISTANCE &&
          Pair(host, box, job.viewpoint).resized > MERGE_GROWTH) {
        job.matches[j].merged = true;
        track.seen_at = job.time;
      }
    }
  }
}

// Gives the box the track's identity and its updated filter.
DEVICE void correct(Track& box, const Track& track, const Pair& pair) {
  const double noise = NOISE + pair.extra_noise + NOISE_PER_MISS * track.misses, variance = track.pp + noise * noise;
  const double kept = 1 - track.pp / variance, velocity_gain = track.pv / variance;
  for (int axis = 0; axis < 3; ++axis) {
    box.position[axis] -= kept * pair.motion[axis];
    box.velocity[axis] = track.velocity[axis] + velocity_gain * pair.motion[axis];
  }
  box.pp = kept * track.pp;
  box.pv = kept * track.pv;
  box.vv = track.vv - velocity_gain * track.pv;
  box.id = track.id;
  box.history = track.history;
  box.hits = min(track.hits + 1, MOST_MISSES);  // more would change nothing
}

// One block, to keep the order. Reads the matches; writes the next frame's tracks, the ids and the velocities.
KERNEL update_tracks(const Job& __restrict__ job, Counters& counters) {
  int born = 0, unseen = 0;
  for (int i : each_thread_in_whole_blocks(job.box_count)) {
    const PrefixSum<int> births = block_prefix_sum<int>(i < job.box_count && job.matches[i].track == NONE);
    if (i < job.box_count) {
      Track box = job.boxes[i];
      const Match match = job.matches[i];
      if (match.track == NONE) box.id = (job.next_id + born + births.before) & 0x7fffffff;
      else if (match.merged) box = job.tracks[match.track];
      else correct(box, job.tracks[match.track], Pair(job.tracks[match.track], box, job.viewpoint));
      box.seen_at = job.time;
      job.boxes[i] = box;
      job.ids[i] = box.id;
      for (int axis = 0; axis < 3; ++axis) job.velocities[3 * i + axis] = box.velocity[axis];
    }
    born += births.total;
  }
  for (int i : each_thread_in_whole_blocks(job.track_count)) {
    const bool coasts = i < job.track_count && job.tracks[i].alive && job.offers[i] == NO_OFFER;
    const PrefixSum<int> coasting = block_prefix_sum<int>(coasts);
    if (const int place = unseen + coasting.before; coasts && place < job.max_tracks) {
      Track track = job.tracks[i];
      ++track.misses;
      job.boxes[job.box_count + place] = track;
    }
    unseen += coasting.total;
  }
  if (threadIdx.x == 0) counters = {born, job.box_count + min(unseen, job.max_tracks)};
}
