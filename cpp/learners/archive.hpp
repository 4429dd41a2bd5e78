#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "numerics/buffer.hpp"
#include "numerics/compensated_sum.hpp"

namespace hedgerow {

// An object of the caller's, which the core can only copy.
class Foreign {
 public:
  virtual std::shared_ptr<void> copy() const = 0;
  virtual void become_copy_of(const void* earlier) = 0;

 protected:
  ~Foreign() = default;
};

// Saves or loads named fields, so that a class lists its state once for both directions.
// Names are part of the file format. Loading resizes buffers, and always fills a new object.
class Archive {
 public:
  virtual ~Archive() = default;

  virtual bool loading() const = 0;
  virtual void field(const std::string& name, double& value) = 0;
  virtual void field(const std::string& name, std::size_t& value) = 0;
  virtual void field(const std::string& name, Buffer<double>& values) = 0;
  virtual void field(const std::string& name, Buffer<std::int32_t>& values) = 0;
  virtual void field(const std::string& name, Buffer<std::int64_t>& values) = 0;
  virtual void field(const std::string& name, Foreign& object) = 0;

  void field(const std::string& name, CompensatedSum<>& sum) {
    field(name, sum.head);
    field(name + "_tail", sum.tail);
  }

  void field(const std::string& name, Buffer<double>& values, std::size_t size) {
    field(name, values);
    require(values.size() == size, name + " has the wrong length");
  }

  // Loaded state is untrusted: check whatever memory safety or finite weights rest on.
  static void require(bool holds, const std::string& problem) {
    if (!holds) throw std::invalid_argument(problem);
  }

  // Prefixes the names of the fields that `body` lists, for a learner inside another.
  template <class Body>
  void within(const std::string& name, const Body& body) {
    const std::size_t length = prefix_.size();
    prefix_ += name + ".";
    body();
    prefix_.resize(length);
  }

 protected:
  std::string qualified(const std::string& name) const { return prefix_ + name; }

 private:
  std::string prefix_;
};

}  // namespace hedgerow
