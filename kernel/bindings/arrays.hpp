// NumPy's arrays as the kernel's views, and back. Sizes are checked here, so that the loops need not.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "data/matrix.hpp"
#include "data/tree.hpp"

namespace weald {

namespace nb = nanobind;
using namespace nb::literals;

template <class T>
using Array = nb::ndarray<T, nb::c_contig, nb::device::cpu>;
template <class T>
using Optional = std::optional<Array<T>>;

// For a few cells, getting the lock back from another thread would take longer than the work.
class WithoutGilIfLarge {
 public:
  explicit WithoutGilIfLarge(size_t n_cells) {
    if (n_cells >= 16384) released_ = std::make_unique<nb::gil_scoped_release>();
  }

 private:
  std::unique_ptr<nb::gil_scoped_release> released_;  // g++ for Arm warns falsely of an optional
};

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

template <class T>
T* data_of(const Array<T>& array, size_t size) {
  require(array.size() == size, "an array has the wrong size");
  return array.data();
}

template <class T>
T* data_of(const Optional<T>& array, size_t size) {
  return array ? data_of(*array, size) : nullptr;
}

template <class T>
std::span<T> span_of(const Array<T>& array) {
  return {array.data(), array.size()};
}

// Hands a vector or a buffer over to NumPy, without a copy.
template <class T, class Storage>
nb::object to_numpy(Storage storage, std::initializer_list<size_t> shape) {
  auto* kept = new Storage(std::move(storage));
  nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<Storage*>(held); });
  return nb::ndarray<nb::numpy, T>(reinterpret_cast<T*>(kept->data()), shape, owner).cast();
}

template <class T>
nb::object to_numpy(std::vector<T> values) {
  size_t size = values.size();
  return to_numpy<T>(std::move(values), {size});
}

inline nb::object values_to_numpy(Tree& tree) {
  auto& [starts, columns, entries] = tree.sparse;
  if (starts.empty()) return to_numpy<double>(std::move(tree.values), {tree.nodes.size(), tree.width});
  return nb::make_tuple(to_numpy(std::move(entries)), to_numpy(std::move(columns)), to_numpy(std::move(starts)),
                        tree.width);
}

// The four arrays of weald.model.tree.Tree, with the nodes as bytes.
inline nb::tuple to_numpy(Tree tree) {
  size_t n_nodes = tree.nodes.size();
  nb::object values = values_to_numpy(tree);
  return nb::make_tuple(to_numpy<u8>(std::move(tree.nodes), {n_nodes * sizeof(Node)}), values,
                        to_numpy(std::move(tree.impurities)), to_numpy(std::move(tree.categories)));
}

// The view lives as long as the caller keeps the array.
template <class T>
std::span<const T> contents_of(nb::handle array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
  std::span<const T> contents(static_cast<const T*>(buffer.buf), buffer.len / sizeof(T));
  bool fits = buffer.itemsize == sizeof(T) && (contents.empty() || uintptr_t(buffer.buf) % alignof(T) == 0);
  PyBuffer_Release(&buffer);
  require(fits, "a tree's array has the wrong type");
  return contents;
}

inline std::vector<TreeView> views_of(nb::handle trees, size_t n_features) {
  std::vector<TreeView> views;
  for (nb::handle tree : trees) {
    std::span nodes = contents_of<Node>(tree[0]);
    std::span categories = contents_of<i32>(tree[3]);
    require(!nodes.empty(), "a tree needs a root");
    if (nb::object stored = tree[1]; PyObject_CheckBuffer(stored.ptr())) {
      std::span values = contents_of<double>(stored);
      require(!values.empty() && values.size() % nodes.size() == 0, "every node needs its values");
      views.push_back({nodes, values.data(), u32(values.size() / nodes.size()), categories});
    } else {
      SparseValues<ConstSpan> sparse{contents_of<i32>(stored.attr("starts")), contents_of<i32>(stored.attr("columns")),
                                     contents_of<double>(stored.attr("entries"))};
      views.push_back({nodes, nullptr, nb::cast<u32>(stored.attr("width")), categories, sparse});
    }
    require(views.back().is_sound(n_features), "a tree has an index out of range");
  }
  return views;
}

// A float matrix with any strides, or SciPy's compressed columns or rows. It holds on to what it points into.
struct MatrixArgument : Matrix {
  explicit MatrixArgument(nb::handle X) {
    if (nb::try_cast(X, values_, false)) {
      require(values_.ndim() == 2, "X must have two dimensions");
      n_rows = values_.shape(0), n_features = values_.shape(1);
      row_stride = values_.stride(0), feature_stride = values_.stride(1);
    } else {
      view_sparse(X.attr("tocsc")());
    }
    is_double = values_.dtype() == nb::dtype<double>();
    require(is_double || values_.dtype() == nb::dtype<float>(), "X must hold float32 or float64");
    values = values_.data();
  }

 private:
  void view_sparse(nb::object X) {
    n_rows = nb::cast<size_t>(X.attr("shape")[0]), n_features = nb::cast<size_t>(X.attr("shape")[1]);
    values_ = nb::cast<decltype(values_)>(X.attr("data").attr("ravel")());
    starts_ = nb::cast<Array<const i64>>(X.attr("indptr"));
    rows_ = nb::cast<Array<const i32>>(X.attr("indices"));
    column_starts = data_of(starts_, n_features + 1), row_numbers = data_of(rows_, values_.size());
    require(has_sound_indices(values_.size()), "the sparse matrix has an index out of range or out of order");
  }

  nb::ndarray<nb::ro, nb::device::cpu> values_;
  Array<const i64> starts_;
  Array<const i32> rows_;
};

// Each file of this directory adds its part to the module.
struct Binding {
  using Bind = void (*)(nb::module_&);
  explicit Binding(Bind bind) { all().push_back(bind); }
  static std::vector<Bind>& all() {
    static std::vector<Bind> binds;
    return binds;
  }
};

}  // namespace weald
