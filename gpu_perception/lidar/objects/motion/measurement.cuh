// Measures each object's motion from its points: the counterpart of measurement.py.
#include "lidar/objects/motion/free_space.cuh"
#include "lidar/objects/motion/registration.cuh"

// Puts each point in the range image, and in the draw for its object's sample.
KERNEL project_points(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.point_count)) {
    const float3 p = read_point(job, i);
    if (!exists(p)) continue;
    add_return(job, sensor_of(job.viewpoints, i), p);
    if (const int object = job.cluster_of[i]; object >= 0 && object < job.now.count) enter_draw(job, object, i, p);
  }
}

// An object's points, now or in a keyframe, as the other scan saw their places. A warp counts them.
class Count {
 public:
  int all = 0, seen_through = 0, in_void = 0, occupied = 0;

  DEVICE void add(const FreeSpace& free, float3 p) {
    const Sight sight = look_at(free, p);
    const auto lanes = [](bool marked) { return __popc(__ballot_sync(WHOLE_WARP, marked)); };
    all += lanes(exists(p)), seen_through += lanes(sight == SEEN_THROUGH);
    in_void += lanes(sight == VOID), occupied += lanes(sight == OCCUPIED);
  }
  DEVICE float clear_share() const { return share_of(seen_through, all); }
  DEVICE float weak_share() const { return share_of(seen_through + in_void, all); }
};

struct Comparison {
  int object;  // its number in that keyframe; NONE if there is nothing to register
  float evidence;
};

// By one warp.
DEVICE Comparison compare(const Job& job, int object, const Keyframe& then) {
  const Subject& subject = job.subjects[object];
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
    appeared.add(then.free, p + then.travel);
    vanished.add(job.now.free, sample_at(then, earlier, first + lane()));
  }
  const bool is_compact = subject.length < COMPACT * sqrtf(warp_min(nearest));
  const float weak = is_compact ? fminf(appeared.weak_share(), vanished.weak_share()) : 0;
  return {appeared.all && vanished.all ? earlier : NONE, fmaxf(fmaxf(appeared.clear_share(), vanished.clear_share()), weak)};
}

// By one warp.
DEVICE float contradiction(const Job& job, int object, const Keyframe& then, float3 shift) {
  Count here, back;
  for (int place : Range(lane(), SAMPLES, WARP)) {
    const float3 p = sample_at(job.now, object, place);
    here.add(then.free, p + then.travel);
    back.add(then.free, p - shift + then.travel);
  }
  const bool jumped = sqrtf(squared_length(shift)) > job.subjects[object].length + MARGIN;
  return fmaxf(back.clear_share(), jumped ? share_of(here.occupied, here.all) : 0);
}

// A block writes each object's measurement. First, a warp compares it with each keyframe.
KERNEL measure_objects(const Job& __restrict__ job, Counters& counters) {
  static_assert(KEYFRAMES <= THREADS / WARP);
  __shared__ Comparison comparisons[KEYFRAMES];
  __shared__ Sample now, then;
  const int warp = threadIdx.x / WARP;
  for (int object : each_block(job.now.count)) {
    const Subject subject = job.subjects[object];
    __syncthreads();  // the object before may still be read
    if (warp < job.earlier_count) {
      const Comparison comparison = compare(job, object, job.earlier[warp]);
      if (lane() == 0) comparisons[warp] = comparison;
    }
    __syncthreads();

    Measurement found = {};
    int reference = NONE;
    for (int i = 0; i < job.earlier_count; ++i) {
      found.evidence = fmaxf(found.evidence, comparisons[i].evidence);
      if (comparisons[i].object != NONE && (reference == NONE || job.earlier[i].lag <= subject.lag)) reference = i;
    }
    if (reference != NONE && (found.evidence > 0 || subject.moving)) {
      const Keyframe& frame = job.earlier[reference];
      if (warp == 0) now.load(job.now, object);
      if (warp == 1) then.load(frame, comparisons[reference].object);
      __syncthreads();
      const float lag = frame.lag, softness = fmaxf(SOFTNESS, SOFTNESS_PER_LENGTH * subject.length), *guesses = subject.guesses;
      const Fit fit = best_fit(now, then, softness, {guesses[0] * lag, guesses[1] * lag}, {guesses[2] * lag, guesses[3] * lag});
      found.lag = lag, found.fresh_evidence = comparisons[reference].evidence;
      found.vx = fit.shift.x / lag, found.vy = fit.shift.y / lag;
      found.misfit = fit.misfit, found.misfit_at_rest = Fit(now, then, softness, {0, 0}).misfit;
      if (warp == 0) found.contradiction = contradiction(job, object, frame, {fit.shift.x, fit.shift.y, 0});
    }
    if (threadIdx.x == 0) job.measurements[object] = found;
  }
}
