#include "recognizer/task-queue.h"

#include <gtest/gtest.h>

#include <latch>
#include <optional>
#include <thread>

#include "cpu/cpu-device.h"
#include "recognizer/worker.h"

namespace ossicle {
namespace {

// Its name is among those that `make test-threads` runs.
TEST(ThreadPoolOfTasksTest, AnIdleThreadRunsOneTaskWhileTheSubmitterRunsAnother) {
  Model model;
  model.topology = Topology::Parse(
      "<AffineTransform> <InputDim> 1 <OutputDim> 2\n<Softmax> <InputDim> 2 <OutputDim> 2", "test");
  model.weights = model.topology.InitialWeights(1);
  const std::unique_ptr<Device> device = NewCpuDevice(1);
  const Weights weights(*device, model);
  Worker submitter{nullptr, Scorer(*device, weights, model), nullptr};
  Worker helper{nullptr, Scorer(*device, weights, model), nullptr};

  TaskQueue tasks(2);
  std::optional<TaskQueue::Producer> producer(std::in_place, tasks);
  std::thread thread([&] { tasks.Help(helper); });
  std::latch both_running(2);
  const auto task = [&](Worker& worker) {
    both_running.arrive_and_wait();
    return &worker;
  };
  std::future<Worker*> first = tasks.Submit(submitter, task);
  std::future<Worker*> second = tasks.Submit(submitter, task);
  const Worker* one = tasks.Await(submitter, std::move(first));
  EXPECT_NE(one, tasks.Await(submitter, std::move(second)));
  producer.reset();
  thread.join();
}

}  // namespace
}  // namespace ossicle
