# Not yet run: it follows the documentation of GitHub Actions and of the official ROS images.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, lyrical]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: ros:${{ matrix.distro }}
      options: --shm-size=1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the system's packages
        run: |
          apt-get update
          apt-get install --yes curl ros-${{ matrix.distro }}-rmw-cyclonedds-cpp
          rosdep update --rosdistro ${{ matrix.distro }}
          rosdep install --from-paths . --ignore-src --yes --rosdistro ${{ matrix.distro }}
      - name: Test
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          scripts/test
