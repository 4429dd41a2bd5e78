#include "lifelong/lifelong.hpp"

#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/register.hpp"
#include "bindings/state.hpp"
#include "learners/queries.hpp"
#include "lifelong/exponential_bank.hpp"
#include "lifelong/learner_bank.hpp"

namespace hedgerow::bindings {
namespace {

// Keeps a Python-owned learner alive for the core.
std::shared_ptr<Learner> share(py::object owner) {
  Learner* learner = owner.cast<Learner*>();
  return {hold(std::move(owner)), learner};
}

class PythonSource final : public LearnerSource {
 public:
  explicit PythonSource(py::function make) : make_(std::move(make)) {}

  std::shared_ptr<Learner> make(std::size_t experts) override {
    const py::gil_scoped_acquire acquire;
    return share(make_(experts));
  }

  void copy_state(Learner& from, Learner& to) override {
    const py::gil_scoped_acquire acquire;
    read_state(write_state([&](Archive& archive) { from.archive(archive); }),
               [&](Archive& archive) { to.archive(archive); });
  }

 private:
  py::function make_;
};

// A matrix, all rows end to end, or a list or tuple of rows.
class InputTable {
 public:
  InputTable(py::handle object, const char* name) {
    const bool listed = PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
    if (!listed || py::len(object) == 0 || !py::hasattr(object[py::int_(0)], "__len__")) {
      whole_.emplace(object, name, Labels::both_axes);
      size_ = static_cast<std::size_t>(whole_->array().size());
      table_ = whole_->array().ndim() == 1 ? Table(whole_->values()) : Table(whole_->matrix());
      return;
    }
    for (const py::handle row : object) {
      rows_.push_back(arrays_.emplace_back(row, name, Labels::first_axis).values());
      size_ += rows_.back().size;
    }
    table_ = Table(rows_);
  }

  const Table& table() const { return table_; }
  std::size_t size() const { return size_; }

 private:
  std::optional<InputArray> whole_;
  std::vector<InputArray> arrays_;
  std::vector<Values> rows_;
  Table table_{Values{}};
  std::size_t size_ = 0;
};

// None, or a mapping from a representation to the parents of its new predictors.
class InputBirths {
 public:
  explicit InputBirths(py::handle object) {
    if (object.is_none()) return;
    if (!py::hasattr(object, "items")) {
      throw py::value_error("predictor_parents must map representations to ids, such as {0: [3]}");
    }
    for (const py::handle item : object.attr("items")()) {
      const auto [key, value] = item.cast<std::pair<py::object, py::object>>();
      const auto representation = read_ids(py::make_tuple(key), "the keys of predictor_parents");
      const Ids ids = span_of(parents_.emplace_back(read_ids(value, "predictor_parents")));
      births_.push_back({representation[0], ids});
    }
  }

  std::span<const PredictorBirths> births() const { return births_; }

 private:
  std::vector<Buffer<std::int64_t>> parents_;  // Moving a buffer leaves its elements in place.
  std::vector<PredictorBirths> births_;
};

double update(Lifelong& self, py::handle losses, py::handle representation_parents,
              py::handle predictor_parents) {
  const InputTable input(losses, "losses");
  const auto parents = read_ids(representation_parents, "representation_parents");
  const InputBirths births(predictor_parents);
  const Turn turn(self);
  return run_core(input.size(),
                  [&] { return self.update(input.table(), span_of(parents), births.births()); });
}

void branch(Lifelong& self, py::handle representation_parents, py::handle predictor_parents) {
  const auto parents = read_ids(representation_parents, "representation_parents");
  const InputBirths births(predictor_parents);
  const Turn turn(self);
  run_core(self.layout().pairs(), [&] { self.branch(span_of(parents), births.births()); });
}

void start_task(Lifelong& self, py::handle n_predictors) {
  const auto counts = read_ids(n_predictors, "n_predictors");
  const Turn turn(self);
  run_core(self.layout().pairs(), [&] { self.start_task(span_of(counts)); });
}

void check_task(Lifelong& self, py::handle losses, py::handle n_predictors) {
  const InputArray input(losses, "losses");
  const Matrix matrix = input.matrix();
  const auto counts = read_ids(n_predictors, "n_predictors");
  const Turn turn(self);
  run_interruptibly(matrix.rows * matrix.columns(), py::none(),
                    [&](Poll poll) { self.check_task(matrix, span_of(counts), poll); });
}

py::array play_task(Lifelong& self, py::handle losses, py::handle n_predictors,
                    py::handle progress) {
  const InputArray input(losses, "losses");
  const Matrix matrix = input.matrix();
  const auto counts = read_ids(n_predictors, "n_predictors");
  const OutputArray<double> paid(matrix.rows);
  const Turn turn(self);
  run_interruptibly(matrix.rows * matrix.columns(), progress,
                    [&](Poll poll) { self.play_task(matrix, span_of(counts), paid.data, poll); });
  return paid.array;
}

double mix_forecasts(Lifelong& self, py::handle forecasts) {
  const InputTable input(forecasts, "forecasts");
  const Turn turn(self);
  return run_core(input.size(), [&] { return self.mix(input.table()); });
}

// The caller holds the turn.
template <class T = double, class Write>
py::array filled(std::size_t size, const Write& write) {
  const OutputArray<T> out(size);
  run_core(size, [&] { write(out.data); });
  return out.array;
}

template <class T = double, class Write>
auto per_representation(Write write) {
  return [write](Lifelong& self) {
    const Turn turn(self);
    return filled<T>(self.layout().rows(), [&](T* out) { std::invoke(write, self, out); });
  };
}

py::array predictor_weights(Lifelong& self, std::size_t representation) {
  const Turn turn(self);
  if (representation >= self.layout().rows()) throw py::index_error("no such representation");
  return filled(self.layout().count(representation),
                [&](double* out) { self.write_predictor_weights(representation, out); });
}

// A matrix if all representations have as many predictors, else the rows end to end.
py::array pair_weights(Lifelong& self) {
  const Turn turn(self);
  const Layout& layout = self.layout();
  py::array flat = filled(layout.pairs(), [&](double* out) { self.write_weights(out); });
  return layout.common_count() ? flat.reshape({layout.rows(), layout.common_count()}) : flat;
}

template <class Read>
auto under_turn(Read read) {
  return [read](Lifelong& self) {
    const Turn turn(self);
    return std::invoke(read, self);
  };
}

}  // namespace

void register_lifelong(py::module_ module) {
  py::class_<PairView, Learner>(module, "PairView").def("dense_row", [](const PairView& self) {
    return py::array_t<double>(py::ssize_t(self.dense_row().size()), self.dense_row().data());
  });

  py::class_<Lifelong> lifelong(module, "Lifelong");
  lifelong
      .def(py::init([](py::object representations, const HedgeRule& rule, const LossRange& range) {
        return new Lifelong(share(std::move(representations)),
                            std::make_unique<ExponentialBank>(rule), range);
      }))
      .def(py::init([](py::object representations, py::function make, const LossRange& range) {
        auto source = std::make_unique<PythonSource>(std::move(make));
        return new Lifelong(share(std::move(representations)),
                            std::make_unique<LearnerBank>(std::move(source), range), range);
      }))
      .def("start_task", &start_task)
      .def("update", &update)
      .def("branch", &branch)
      .def("check_task", &check_task)
      .def("play_task", &play_task)
      .def("mix", &mix_forecasts)
      .def("view_pairs", under_turn([](Lifelong& self) {
             return run_core(self.layout().pairs(), [&] { return self.view_pairs(); });
           }))
      .def("weights", &pair_weights)
      .def("predictor_weights", &predictor_weights)
      .def("representation_weights", per_representation([](Lifelong& self, double* out) {
             write_weights(self.representations(), out);
           }))
      .def("regret", per_representation(&Lifelong::regret))
      .def("regret_bound", per_representation(&Lifelong::regret_bound))
      .def("parents", per_representation<std::int64_t>([](Lifelong& self, std::int64_t* out) {
             self.representations().tree().write_parents(out);
           }))
      .def("n_predictors", per_representation<std::int64_t>([](Lifelong& self, std::int64_t* out) {
             std::ranges::copy(self.layout().counts(), out);
           }))
      .def("n_representations", under_turn([](Lifelong& self) { return self.layout().rows(); }))
      .def("rounds", under_turn([](Lifelong& self) { return self.representations().rounds(); }))
      .def("total_paid",
           under_turn([](Lifelong& self) { return self.representations().total_paid(); }))
      .def("task_rounds", under_turn(&Lifelong::task_rounds))
      .def("tasks", under_turn(&Lifelong::tasks));
  define_state(lifelong);
}

}  // namespace hedgerow::bindings
