// The PCL peer. Build it onto the PATH, with Debian's libpcl-dev:
//   g++ -O3 -DNDEBUG pcl_cluster.cpp -o pcl_cluster $(pkg-config --cflags --libs pcl_common) -llz4
// pcl_cluster SCAN.bin LABELS.i32 writes each point's cluster, and prints PCL's version and the milliseconds.
#define PCL_NO_PRECOMPILE
#include <pcl/point_types.h>
#include <pcl/segmentation/extract_clusters.h>

#include <chrono>
#include <fstream>
#include <iostream>

int main(int count, char** arguments) {
  if (count != 3) return 2;
  auto cloud = pcl::make_shared<pcl::PointCloud<pcl::PointXYZ>>();
  std::ifstream scan(arguments[1], std::ios::binary);
  for (float p[4]; scan.read(reinterpret_cast<char*>(p), sizeof p);) cloud->emplace_back(p[0], p[1], p[2]);

  const auto start = std::chrono::steady_clock::now();
  pcl::EuclideanClusterExtraction<pcl::PointXYZ> extraction;
  extraction.setSearchMethod(pcl::make_shared<pcl::search::KdTree<pcl::PointXYZ>>(false));  // unsorted is faster
  extraction.setClusterTolerance(0.5);
  extraction.setInputCloud(cloud);
  std::vector<pcl::PointIndices> clusters;
  extraction.extract(clusters);
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  std::vector<int> labels(cloud->size(), -1);
  for (std::size_t id = 0; id < clusters.size(); ++id)
    for (const auto point : clusters[id].indices) labels[point] = id;
  std::ofstream(arguments[2], std::ios::binary).write(reinterpret_cast<char*>(labels.data()), 4 * labels.size());
  std::cout << PCL_VERSION_PRETTY << " " << elapsed.count() << "\n";
}
