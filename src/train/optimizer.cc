#include "train/optimizer.h"

#include <algorithm>
#include <cmath>

namespace ossicle {

void OptimizerOptions::Register(Options& options) {
  options.AddChoice("opt-algorithm", &algorithm,
                    {{"SGD", Algorithm::kSgd},
                     {"Adagrad", Algorithm::kAdagrad},
                     {"RMSProp", Algorithm::kRmsProp},
                     {"AdamW", Algorithm::kAdamW},
                     {"NovoGrad", Algorithm::kNovoGrad},
                     {"Muon", Algorithm::kMuon}},
                    "The optimiser. Muon leaves vectors and the output layer to AdamW.");
  options.Add("momentum", &momentum, "Momentum of SGD, Adagrad and RMSProp.");
  options.Add("adagrad-epsilon", &adagrad_epsilon, "Added under the root by Adagrad and RMSProp.");
  options.Add("rms-prop-rho", &rms_prop_rho, "Decay of RMSProp's mean square.");
  options.Add("adam-beta1", &adam_beta1, "Decay of AdamW's mean.");
  options.Add("adam-beta2", &adam_beta2, "Decay of AdamW's mean square.");
  options.Add("adam-epsilon", &adam_epsilon, "Added to the divisor of AdamW and NovoGrad.");
  options.Add("novograd-beta1", &novograd_beta1, "NovoGrad's momentum.");
  options.Add("novograd-beta2", &novograd_beta2, "Decay of NovoGrad's mean squared norms.");
  options.Add("muon-momentum", &muon_momentum, "Muon's momentum.");
  options.Add("weight-decay", &weight_decay,
              "Each step shrinks the weights by this times the learning rate.");
  options.AddChoice("gradient-scale", &gradient_scale,
                    {{"sum", GradientScale::kSum},
                     {"utterance", GradientScale::kPerUtterance},
                     {"frame", GradientScale::kPerFrame}},
                    "Sum the gradient over the batch, or take its mean over utterances or frames.");
  options.Add("clip-norm", &clip_norm, "Shorten the scaled gradient to this norm; 0 is no limit.");
  options.Add("batch-norm-momentum", &batch_norm_momentum,
              "The share of the way that each step moves batch norm's statistics to its own.");
}

void OptimizerOptions::Check() const {
  constexpr double kBelowOne = 0.999999;
  RequireInRange("--momentum", momentum, 0, kBelowOne);
  RequireInRange("--rms-prop-rho", rms_prop_rho, 0, kBelowOne);
  RequireInRange("--adam-beta1", adam_beta1, 0, kBelowOne);
  RequireInRange("--adam-beta2", adam_beta2, 0, kBelowOne);
  RequireInRange("--novograd-beta1", novograd_beta1, 0, kBelowOne);
  RequireInRange("--novograd-beta2", novograd_beta2, 0, kBelowOne);
  RequireInRange("--muon-momentum", muon_momentum, 0, kBelowOne);
  RequireInRange("--batch-norm-momentum", batch_norm_momentum, 0, 1);
  RequireAtLeast("--adagrad-epsilon", adagrad_epsilon, 1e-30);
  RequireAtLeast("--adam-epsilon", adam_epsilon, 1e-30);
  RequireAtLeast("--weight-decay", weight_decay, 0);
  RequireAtLeast("--clip-norm", clip_norm, 0);
}

Optimizer::Optimizer(Device& device, Network& network, const OptimizerOptions& options)
    : device_(device), network_(network), options_(options), muon_(device), moments_(device) {
  const Topology& topology = network.topology();
  const bool novograd = options.algorithm == Algorithm::kNovoGrad;
  const auto add = [](std::vector<ParameterGroup>& groups, const ParameterGroup& group) {
    if (groups.empty() || !groups.back().TryMerge(group)) groups.push_back(group);
  };
  for (const TensorSpec& tensor : topology.tensors()) {
    const Topology::Entry& entry = topology.layers()[tensor.layer];
    if (entry.frozen) continue;
    ParameterGroup group = {.offset = tensor.offset, .size = static_cast<int>(tensor.size())};
    if (tensor.is_statistic) {
      add(statistic_groups_, group);
      continue;
    }
    group.learn_rate_coef = entry.layer->settings().learn_rate_coef;
    group.max_grad = entry.layer->settings().max_grad;
    const int cols = static_cast<int>(tensor.shape.back());
    const bool is_last = &entry == &topology.layers().back();
    if (options.algorithm == Algorithm::kMuon && !is_last && Muon::Suits(group.size / cols, cols)) {
      group.muon_rows = group.size / cols;
    }
    if (novograd) {
      weight_groups_.push_back(group);
    } else {
      add(weight_groups_, group);
    }
  }

  const int num_values = topology.num_values();
  if (novograd) {
    moments_.Resize(1, num_values + static_cast<int>(weight_groups_.size()));
  } else {
    moments_.Resize(options.algorithm == Algorithm::kSgd ? 1 : 2, num_values);
  }
  device.Zero(moments_.tensor());
}

bool Optimizer::ParameterGroup::TryMerge(const ParameterGroup& next) {
  const bool same_settings = learn_rate_coef == next.learn_rate_coef && max_grad == next.max_grad;
  if (offset + size != next.offset || !same_settings || muon_rows + next.muon_rows > 0)
    return false;
  size += next.size;
  return true;
}

/// Block momentum smooths the steps already, and a long mean on top would make them lag twice.
float Optimizer::Shortened(float decay) const {
  return std::pow(decay, 1 / (1 - options_.block_momentum));
}

UpdateRule Optimizer::Rule(int64_t step, BatchSize batch) const {
  UpdateRule rule = {.algorithm = options_.algorithm,
                     .max_norm = options_.clip_norm,
                     .first_decay = options_.momentum,
                     .second_decay = options_.rms_prop_rho,
                     .epsilon = options_.adagrad_epsilon,
                     .weight_decay = options_.weight_decay};
  if (options_.gradient_scale == GradientScale::kPerUtterance) {
    rule.gradient_scale = 1.0F / batch.utterances;
  } else if (options_.gradient_scale == GradientScale::kPerFrame) {
    rule.gradient_scale = 1.0F / batch.frames;
  }
  if (options_.algorithm == Algorithm::kAdamW || options_.algorithm == Algorithm::kMuon) {
    rule.algorithm = Algorithm::kAdamW;
    rule.first_decay = Shortened(options_.adam_beta1);
    rule.second_decay = options_.adam_beta2;
    rule.first_correction = 1 / (1 - std::pow(rule.first_decay, step));
    rule.second_correction = 1 / (1 - std::pow(rule.second_decay, step));
    rule.epsilon = options_.adam_epsilon;
  } else if (options_.algorithm == Algorithm::kNovoGrad) {
    rule.first_decay = Shortened(options_.novograd_beta1);
    rule.second_decay = options_.novograd_beta2;
    // Its momentum is a sum and not a mean, so a shorter memory would shorten the step too.
    rule.first_correction = (1 - rule.first_decay) / (1 - options_.novograd_beta1);
    rule.epsilon = options_.adam_epsilon;
  }
  return rule;
}

Tensor Optimizer::SecondMoment(size_t group_index) const {
  if (options_.algorithm == Algorithm::kSgd) return {};
  const size_t first = network_.topology().num_values();
  if (options_.algorithm == Algorithm::kNovoGrad) {
    return moments_.tensor().Part(first + group_index, 1, 1);
  }
  const ParameterGroup& group = weight_groups_[group_index];
  return moments_.tensor().Part(first + group.offset, 1, group.size);
}

void Optimizer::Update(UpdateRule rule, ConstTensor norm, const ParameterGroup& group,
                       Tensor second_moment) {
  const int rows = std::max(group.muon_rows, 1);
  const auto part = [&](Tensor flat) { return flat.Part(group.offset, rows, group.size / rows); };
  const Tensor gradient = part(network_.gradient());
  rule.learn_rate *= group.learn_rate_coef;
  rule.max_element = group.max_grad;
  if (group.muon_rows > 0) {
    rule.first_decay = Shortened(options_.muon_momentum);
    muon_matrices_.push_back({rule, gradient, part(network_.weights()), part(moments_.tensor())});
  } else {
    device_.Update(rule, norm, gradient, part(network_.weights()), part(moments_.tensor()),
                   second_moment);
  }
}

void Optimizer::UpdateWeights(const UpdateRule& rule, const UpdateRule& body_rule, ConstTensor norm,
                              size_t group_index) {
  ParameterGroup body = weight_groups_[group_index];
  const Tensor second_moment = SecondMoment(group_index);
  const int64_t body_size = network_.topology().layers().back().first_weight - body.offset;
  if (thaw_.share_of_steps == 1 || body_size <= 0) return Update(rule, norm, body, second_moment);

  if (body_size < body.size) {
    ParameterGroup head = body;
    head.offset += body_size;
    head.size -= body.size = static_cast<int>(body_size);
    Update(rule, norm, head,
           second_moment.empty() ? Tensor() : second_moment.Part(body_size, 1, head.size));
  }
  if (!thaw_.frozen()) Update(body_rule, norm, body, second_moment);
}

void Optimizer::Step(int64_t step, float learn_rate, BatchSize batch, Tensor norm,
                     float loss_scale) {
  device_.Norm(network_.gradient().Part(0, 1, network_.topology().num_weights()), norm);
  const auto rule_at = [&](int64_t own_step, float rate) {
    UpdateRule rule = Rule(own_step, batch);
    rule.learn_rate = rate;
    rule.gradient_scale /= loss_scale;
    return rule;
  };
  // Moments that begin at the thaw need the bias correction of a first step.
  const int64_t body_step = std::max<int64_t>(1, std::llround(step * thaw_.share_of_steps));
  const UpdateRule rule = rule_at(step, learn_rate);
  const UpdateRule body_rule = rule_at(body_step, learn_rate * thaw_.rate_factor);
  muon_matrices_.clear();
  for (size_t i = 0; i < weight_groups_.size(); ++i) UpdateWeights(rule, body_rule, norm, i);
  muon_.Update(muon_matrices_, norm);
  if (thaw_.frozen()) return;

  // The gradient holds the batch's statistics, so SGD with this rule makes a moving average:
  //   stored += momentum * (batch - stored)
  // As an Update, it is skipped along with a step whose gradient is not finite.
  const UpdateRule moving_average = {
      .learn_rate = options_.batch_norm_momentum, .gradient_scale = -1, .weight_decay = 1};
  for (const ParameterGroup& group : statistic_groups_) {
    Update(moving_average, norm, group, /*second_moment=*/{});
  }
}

std::vector<float> Optimizer::DownloadMoments() const {
  std::vector<float> moments(moments_.tensor().size());
  device_.Download(moments_.tensor(), moments);
  return moments;
}

void Optimizer::UploadMoments(std::span<const float> moments) {
  if (moments.size() != moments_.tensor().size()) {
    throw Error("the optimiser's state has {} numbers, but --opt-algorithm needs {}.",
                moments.size(), moments_.tensor().size());
  }
  device_.Upload(moments, moments_.tensor());
}

}  // namespace ossicle
