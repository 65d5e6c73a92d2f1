// Small matrices, each in the registers of one thread.
#include "lidar/odometry/job.cuh"

struct Eigen { float values[3]; float3 vectors[3]; };

// Of a symmetric matrix, given as xx, xy, xz, yy, yz, zz. By Jacobi rotations; the least value comes first.
DEVICE Eigen eigen(const float (&upper)[6]) {
  float a[3][3] = {{upper[0], upper[1], upper[2]}, {upper[1], upper[3], upper[4]}, {upper[2], upper[4], upper[5]}};
  float3 v[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  for (int sweep = 0; sweep < 4; ++sweep) {
#pragma unroll
    for (int p = 0; p < 3; ++p) {
      const int q = (p + 1) % 3, r = (p + 2) % 3;
      if (fabsf(a[p][q]) <= 1e-9f * (fabsf(a[p][p]) + fabsf(a[q][q]))) continue;
      const float ratio = (a[q][q] - a[p][p]) / (2 * a[p][q]);
      const float tangent = copysignf(1, ratio) / (fabsf(ratio) + sqrtf(ratio * ratio + 1));
      const float cosine = rsqrtf(tangent * tangent + 1), sine = tangent * cosine;
      const float rp = cosine * a[r][p] - sine * a[r][q], rq = sine * a[r][p] + cosine * a[r][q];
      a[p][p] -= tangent * a[p][q];
      a[q][q] += tangent * a[p][q];
      a[p][q] = a[q][p] = 0;
      a[r][p] = a[p][r] = rp;
      a[r][q] = a[q][r] = rq;
      const float3 turned = cosine * v[p] - sine * v[q];
      v[q] = sine * v[p] + cosine * v[q];
      v[p] = turned;
    }
  }
  Eigen result = {{a[0][0], a[1][1], a[2][2]}, {v[0], v[1], v[2]}};
  const auto put_in_order = [&](int i) {
    if (result.values[i] <= result.values[i + 1]) return;
    const float value = result.values[i];
    const float3 vector = result.vectors[i];
    result.values[i] = result.values[i + 1], result.vectors[i] = result.vectors[i + 1];
    result.values[i + 1] = value, result.vectors[i + 1] = vector;
  };
  put_in_order(0);
  put_in_order(1);
  put_in_order(0);
  return result;
}

// Solves a x = b in place, for a symmetric positive definite matrix of which the upper half is given.
DEVICE void solve(float (&a)[6][6], float (&b)[6]) {
#pragma unroll
  for (int pivot = 0; pivot < 6; ++pivot) {
    a[pivot][pivot] = 1 / a[pivot][pivot];
#pragma unroll
    for (int row = pivot + 1; row < 6; ++row) {
      const float factor = a[pivot][row] * a[pivot][pivot];
#pragma unroll
      for (int column = row; column < 6; ++column) a[row][column] -= factor * a[pivot][column];
      b[row] -= factor * b[pivot];
    }
  }
#pragma unroll
  for (int row = 5; row >= 0; --row) {
#pragma unroll
    for (int column = row + 1; column < 6; ++column) b[row] -= a[row][column] * b[column];
    b[row] *= a[row][row];
  }
}

DEVICE float3 column_of(const Pose& pose, int i) { return {pose.m[i], pose.m[4 + i], pose.m[8 + i]}; }

DEVICE float3 turn(const Pose& pose, float3 v) {
  return v.x * column_of(pose, 0) + v.y * column_of(pose, 1) + v.z * column_of(pose, 2);
}
DEVICE float3 turn_back(const Pose& pose, float3 v) {
  return {dot(column_of(pose, 0), v), dot(column_of(pose, 1), v), dot(column_of(pose, 2), v)};
}
DEVICE float3 move(const Pose& pose, float3 p) { return turn(pose, p) + column_of(pose, 3); }
DEVICE float3 move_back(const Pose& pose, float3 p) { return turn_back(pose, p - column_of(pose, 3)); }

// The pose times the exponential of a twist: see twist.py.
DEVICE Pose stepped(const Pose& pose, const Twist& step) {
  const float angle = fmaxf(length(step.turn), 1e-4f);
  const float first = sinf(angle) / angle, second = 2 * square(sinf(angle / 2) / angle);
  const auto bend = [&](float3 v, float once, float twice) {
    const float3 across = cross(step.turn, v);
    return v + once * across + twice * cross(step.turn, across);
  };
  const float3 x = turn(pose, bend({1, 0, 0}, first, second)), y = turn(pose, bend({0, 1, 0}, first, second));
  const float3 z = turn(pose, bend({0, 0, 1}, first, second)), t = move(pose, bend(step.shift, second, 1 / 6.f));
  return {{x.x, y.x, z.x, t.x, x.y, y.y, z.y, t.y, x.z, y.z, z.z, t.z}};
}
