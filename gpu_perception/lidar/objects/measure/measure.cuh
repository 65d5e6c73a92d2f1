// Measures each object's motion from its points: the counterpart of cpu.py.
#include "lidar/objects/measure/free_space.cuh"
#include "lidar/objects/measure/registration.cuh"

// Puts each point in the range image.
KERNEL project_points(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.point_count))
    if (const float3 p = read_point(job, i); exists(p)) add_return(job, sensor_of(job.viewpoints, i), p);
}

// Enters each object's points in the draw for its sample.
KERNEL draw_lots(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.point_count)) {
    const int object = job.cluster_of[i];
    if (object < 0 || object >= job.now.count) continue;
    if (const float3 p = read_point(job, i); exists(p)) enter_draw(job, object, i, p);
  }
}

// An object's points, now or in a keyframe, as the other scan saw their places. A warp counts them.
class Count {
 public:
  int all = 0, seen_through = 0, in_void = 0, occupied = 0;

  // Returns whether it was seen through.
  DEVICE bool add(const FreeSpace& free, float3 p) {
    const Sight sight = look_at(free, p);
    const auto lanes = [](bool marked) { return __popc(__ballot_sync(WHOLE_WARP, marked)); };
    all += lanes(exists(p)), seen_through += lanes(sight == SEEN_THROUGH);
    in_void += lanes(sight == VOID), occupied += lanes(sight == OCCUPIED);
    return sight == SEEN_THROUGH;
  }
  DEVICE float clear_share() const { return share_of(seen_through, all); }
  DEVICE float weak_share() const { return share_of(seen_through + in_void, all); }
};

struct Comparison {
  int object;  // its number in that keyframe; NONE if there is nothing to register
  float evidence;
  float unmoved;
};

// By one warp. It also marks the samples that lie where that keyframe saw through.
DEVICE Comparison compare(const Job& job, int object, const Keyframe& then, bool* intrudes) {
  int earlier = NONE;
  for (int i : Range(lane(), then.count, WARP))
    if (then.ids[i] == job.now.ids[object]) earlier = i;
  earlier = warp_max(earlier);

  Count appeared, vanished;
  float nearest = INF;
#pragma unroll
  for (int first = 0; first < SAMPLES; first += WARP) {
    const float3 p = sample_at(job.now, object, first + lane());
    nearest = fminf(nearest, p.x * p.x + p.y * p.y);
    if (appeared.add(then.free, p + then.travel)) intrudes[first + lane()] = true;
    vanished.add(job.now.free, sample_at(then, earlier, first + lane()));
  }
  const bool is_compact = job.subjects[object].length < COMPACT * sqrtf(warp_min(nearest));
  const float weak = is_compact * fminf(appeared.weak_share(), vanished.weak_share());
  const float evidence = fmaxf(fmaxf(appeared.clear_share(), vanished.clear_share()), weak);
  return {appeared.all && vanished.all ? earlier : NONE, evidence, share_of(appeared.occupied, appeared.all)};
}

// By one warp.
DEVICE float contradiction(const Job& job, int object, const Keyframe& then, float3 shift) {
  Count back;
  for (int place : Range(lane(), SAMPLES, WARP)) back.add(then.free, sample_at(job.now, object, place) - shift + then.travel);
  return back.clear_share();
}

// By one warp: of the marked samples, or else of all, if they are so many.
DEVICE void measure_outline(const Job& job, int object, const float* axis, const bool* marked, int fewest, float* ends) {
  float low[] = {INF, INF}, high[] = {-INF, -INF};
  int count = 0;
  for (int place : Range(lane(), SAMPLES, WARP)) {
    const float3 p = sample_at(job.now, object, place);
    if (!exists(p) || (marked && !marked[place])) continue;
    const float places[] = {p.x * axis[0] + p.y * axis[1], p.y * axis[0] - p.x * axis[1]};
    for (int i = 0; i < 2; ++i) low[i] = fminf(low[i], places[i]), high[i] = fmaxf(high[i], places[i]);
    ++count;
  }
  const bool suffice = warp_sum(count) >= fewest;
  for (int i = 0; i < 2; ++i) ends[i] = suffice ? warp_min(low[i]) : INF, ends[2 + i] = suffice ? warp_max(high[i]) : -INF;
}

// A block writes each object's measurement. First, a warp compares it with each keyframe.
KERNEL measure_objects(const Job& __restrict__ job, Counters& counters) {
  static_assert(KEYFRAMES <= THREADS / WARP);
  __shared__ Comparison comparisons[KEYFRAMES];
  __shared__ Sample now, then;
  __shared__ bool intrudes[SAMPLES];
  const int warp = threadIdx.x / WARP;
  for (int object : each_block(job.now.count)) {
    const Subject subject = job.subjects[object];
    __syncthreads();  // the object before may still be read
    for (int place : within_block(SAMPLES)) intrudes[place] = false;
    __syncthreads();
    if (warp < job.earlier_count) {
      const Comparison comparison = compare(job, object, job.earlier[warp], intrudes);
      if (lane() == 0) comparisons[warp] = comparison;
    }
    __syncthreads();

    Measurement found = {};
    int reference = NONE;
    for (int i = 0; i < job.earlier_count; ++i) {
      found.evidence = fmaxf(found.evidence, comparisons[i].evidence);
      if (comparisons[i].object != NONE && (reference == NONE || job.earlier[i].lag <= subject.lag)) reference = i;
    }
    if (reference != NONE) found.lag = job.earlier[reference].lag, found.unmoved = comparisons[reference].unmoved;
    if (reference != NONE && (found.evidence > 0 || subject.is_suspect)) {
      const Keyframe& frame = job.earlier[reference];
      if (warp == 0) now.load(job.now, object);
      if (warp == 1) then.load(frame, comparisons[reference].object);
      __syncthreads();
      const auto guess = [&](int i) { return (subject.velocity[i] - subject.acceleration[i] * (frame.lag / 2)) * frame.lag; };
      const float softness = fmaxf(MARGIN, subject.length / (2 * VOXELS));
      const Fit at_rest(now, then, softness, {0, 0}), guessed(now, then, softness, {guess(0), guess(1)});
      const Fit fit = refined(now, then, softness, at_rest.misfit < CLEARLY_BETTER * guessed.misfit ? at_rest : guessed);
      const float3 shift = {found.shift[0] = fit.shift.x, found.shift[1] = fit.shift.y, 0};
      found.misfit = fit.misfit, found.misfit_at_rest = at_rest.misfit;
      const bool has_jumped = sqrtf(squared_length(shift)) > subject.length + MARGIN;
      if (warp == 0) found.contradiction = fmaxf(contradiction(job, object, frame, shift), has_jumped * found.unmoved);
    }
    if (warp == 0) {
      measure_outline(job, object, subject.axis, nullptr, 1, found.outline);
      measure_outline(job, object, subject.axis, intrudes, INTRUDER_POINTS, found.intruders);
    }
    if (threadIdx.x == 0) job.found[object] = found;
  }
}
