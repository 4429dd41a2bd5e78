// A learner written in Python, as one of the core's. It keeps the books by the copy rule.
#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"
#include "learners/bayes.hpp"

namespace hedgerow::bindings {
namespace {

// `host` is Python's hedgerow._guests.Host. If a call throws, the user's object may have changed:
// the Python object that holds it puts it back.
class Guest final : public Learner, private Foreign {
 public:
  // `bayes`, if not null, is the core of the user's subclass of it, and says what a round pays.
  Guest(std::size_t experts, py::object host, const LossRange& range, Bayes* bayes)
      : Learner({experts, nullptr, range}),
        host_(std::move(host)),
        bayes_(bayes),
        regrets_(experts, 0) {
    read_weights(experts);
  }

  py::object host() const { return host_; }

  bool is_guest() const override { return true; }
  std::size_t mass_cost() const override { return chunk_size; }  // So that every row is polled.

  void masses(std::size_t first, std::size_t count, double* out) const override {
    std::copy_n(&weights_[first], count, out);
  }

 private:
  void reserve(std::size_t experts, std::size_t) override {
    weights_.reserve(experts);
    regrets_.reserve(experts);
  }

  void check(const Values& losses) const override {
    bayes_ ? bayes_->check(losses) : Learner::check(losses);
  }

  std::optional<double> pay(const Values& losses, const Values* awake) override {
    if (!bayes_) return Learner::pay(losses, awake);
    const Buffer<> all(awake ? 0 : size(), 1);
    const Values everyone = Values::of(all.data(), size());
    return bayes_->pay(losses, awake ? awake : &everyone);
  }

  // They are read once a round, so a randomised learner is judged by the weights that it showed.
  void read_weights(std::size_t experts) {
    const Doubles weights = host_.attr("weights")(experts);
    check_length("weights", static_cast<std::size_t>(weights.size()), experts);
    weights_.resize(experts);
    std::copy_n(weights.data(), experts, weights_.data());
  }

  static py::array copy_of(Ids ids) {
    return py::array_t<std::int64_t>(static_cast<py::ssize_t>(ids.size()), ids.data());
  }

  double play(const Round& round) override {
    const double paid = checked_payment(round);
    const py::gil_scoped_acquire acquire;
    const OutputArray<double> row(round.losses.size);  // The learner's, to keep or to change.
    round.losses.copy_to(row.data);
    for (std::size_t k = 0; range().bounded() && k < round.losses.size; ++k) {
      row.data[k] = range().clamp(row.data[k]);
    }
    const std::vector<double> losses(row.data, row.data + round.losses.size);
    const py::object reported = host_.attr("update")(row.array, copy_of(round.births.parents));
    read_weights(losses.size());
    round.births.copy(regrets_);
    for (std::size_t k = 0; k < losses.size(); ++k) regrets_[k] += paid - losses[k];
    return reported.is_none() ? paid : reported.cast<double>();
  }

  void inherit(const Births& births) override {
    const py::gil_scoped_acquire acquire;
    host_.attr("branch")(copy_of(births.parents), size());
    read_weights(births.after());
    births.copy(regrets_);
  }

  void write_regrets(std::size_t first, std::size_t count, double* out) const override {
    std::copy_n(&regrets_[first], count, out);
  }

  void archive_state(Archive& archive) override {
    archive.field("weights", weights_, size());
    archive.field("regrets", regrets_, size());
    archive.field("learner", static_cast<Foreign&>(*this));
  }

  std::shared_ptr<void> copy() const override {
    const py::gil_scoped_acquire acquire;
    return hold(host_.attr("copy")());
  }

  void become_copy_of(const void* earlier) override {
    const py::gil_scoped_acquire acquire;
    host_ = static_cast<const py::object*>(earlier)->attr("copy")();
  }

  py::object host_;
  Bayes* bayes_;
  Buffer<> weights_, regrets_;
};

}  // namespace

void register_guest(py::module_ module) {
  py::class_<Guest, Learner>(module, "Guest")
      .def(py::init<std::size_t, py::object, const LossRange&, Bayes*>(), py::keep_alive<1, 5>())
      .def("host", &Guest::host);
}

}  // namespace hedgerow::bindings
