# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The cover's inner loops: who left its representative, and who takes it in.

A *profile* is a candidate's losses over all rounds, one coordinate per loss. Two profiles are
close when every coordinate differs by at most that coordinate's epsilon. Callers check shapes.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #if defined(__linux__)
    #include <sys/mman.h>
    /* MADV_POPULATE_WRITE, which older headers lack and kernels before 5.14 ignore. */
    #define populate(start, bytes) madvise((void*)(start), bytes, 23)
    #else
    #define populate(start, bytes)
    #endif
    """
    void populate(size_t start, size_t bytes) noexcept nogil

ctypedef fused stored_t:
    uint8_t
    float
    double

cdef enum:
    LEAF_SIZE = 4
    SMALLEST_TREE = 8  # a power of two; newer profiles are scanned one by one
    SAMPLE_SIZE = 8
    LOPSIDED_DEPTH = 64  # deeper nodes are halved, which bounds the recursion
    GATHER_TILE = 64
    HUGE_PAGE_BYTES = 2 << 20


def find_leavers(
    const stored_t[:, ::1] losses,
    const int32_t[::1] cells,
    const double[:, ::1] centres,
    double epsilon,
    int32_t[::1] leavers,
):
    """List each i whose losses are not within epsilon of centres[cells[i]]; return their number.

    NaN and infinity are within epsilon of nothing, so only leavers need checking for them.
    """
    cdef Py_ssize_t i, k, count = 0, width = losses.shape[1]
    cdef const stored_t* values = &losses[0, 0]
    cdef const double* centre = &centres[0, 0]
    cdef bint stays
    with nogil:
        if width == 1:
            for i in range(losses.shape[0]):
                if not fabs(values[i] - centre[cells[i]]) <= epsilon:
                    leavers[count] = <int32_t>i
                    count += 1
        else:
            for i in range(losses.shape[0]):
                centre = &centres[cells[i], 0]
                stays = True
                for k in range(width):
                    stays &= fabs(values[i * width + k] - centre[k]) <= epsilon
                leavers[count] = <int32_t>i
                count += not stays
    return count


def gather(
    const stored_t[:, :, ::1] block,
    const int32_t[::1] candidates,
    double[:, ::1] profiles,
    Py_ssize_t first_coordinate,
):
    """Copy the candidates' part of a (rounds, pool, width) block into their profiles."""
    cdef Py_ssize_t i, t, k, start = 0, stop, width = block.shape[2]
    cdef const stored_t* losses
    with nogil:
        # Tiles keep the profiles being written in cache while the rounds go by.
        while start < candidates.shape[0]:
            stop = min(start + GATHER_TILE, candidates.shape[0])
            for t in range(block.shape[0]):
                losses = &block[t, 0, 0]
                if width == 1:
                    for i in range(start, stop):
                        profiles[i, first_coordinate + t] = losses[candidates[i]]
                else:
                    for i in range(start, stop):
                        for k in range(width):
                            profiles[i, first_coordinate + t * width + k] = (
                                losses[candidates[i] * width + k]
                            )
            start = stop


def request_pages(uint8_t[::1] memory):
    """Have the system supply these pages, last first. No byte is read or written."""
    cdef size_t first = <size_t>&memory[0]
    cdef size_t end = (first + memory.shape[0]) // HUGE_PAGE_BYTES * HUGE_PAGE_BYTES
    with nogil:
        while end >= first + HUGE_PAGE_BYTES:
            end -= HUGE_PAGE_BYTES
            populate(end, HUGE_PAGE_BYTES)


# A node splits order[start:stop] at a point no other node uses, and is stored at that point.
cdef struct Node:
    double lower_max
    double upper_min
    Py_ssize_t coordinate
    int32_t lower
    int32_t upper


@cython.final
cdef class ActiveIndex:
    """Finds the earliest active profile close to a given one.

    The active profiles are cut, in order of activation, into runs whose lengths are the binary
    digits of their number, and each run has a k-d tree. Adding one therefore rebuilds a
    logarithmic number on average, and the first tree with a match holds the earliest. A tree
    stays valid as rounds add coordinates. It is only a cache: a new index rebuilds itself.
    """

    cdef Node* nodes
    cdef int32_t* order
    cdef Py_ssize_t capacity, n_indexed
    cdef int32_t roots[32]
    # Borrowed for the length of one call.
    cdef double* table
    cdef const double* epsilons
    cdef Py_ssize_t stride, n_coordinates
    # The coordinate that last told two profiles apart is likely to do so again.
    cdef Py_ssize_t witness

    def __dealloc__(self):
        PyMem_Free(self.nodes)
        PyMem_Free(self.order)

    def assign(
        self,
        const double[:, ::1] profiles,
        double[:, ::1] table,
        Py_ssize_t n_active,
        const double[::1] epsilons,
        int32_t[::1] cells,
        int32_t[::1] activated,
    ):
        """Give each profile in turn the earliest close row of table[:n_active], or a new row.

        Writes the rows to `cells`, and lists the profiles that were given new rows in `activated`.
        Stops early if the table is full. Returns the numbers of profiles done and activated.
        """
        cdef Py_ssize_t cell, i = 0, count = 0
        self.reserve(table.shape[0])
        self.table = &table[0, 0]
        self.stride = table.shape[1]
        self.epsilons = &epsilons[0]
        self.n_coordinates = profiles.shape[1]
        with nogil:
            while i < profiles.shape[0]:
                self.extend(n_active)
                cell = self.earliest(&profiles[i, 0], n_active)
                if cell == n_active:
                    if n_active == table.shape[0]:
                        break
                    memcpy(self.row(cell), &profiles[i, 0], self.n_coordinates * sizeof(double))
                    activated[count] = <int32_t>i
                    count += 1
                    n_active += 1
                cells[i] = <int32_t>cell
                i += 1
        return i, count

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        cdef void* grown
        if capacity <= self.capacity:
            return 0
        grown = PyMem_Realloc(self.nodes, capacity * sizeof(Node))
        if grown == NULL:
            raise MemoryError
        self.nodes = <Node*>grown
        grown = PyMem_Realloc(self.order, capacity * sizeof(int32_t))
        if grown == NULL:
            raise MemoryError
        self.order = <int32_t*>grown
        self.capacity = capacity
        return 0

    cdef inline double* row(self, Py_ssize_t position) noexcept nogil:
        return self.table + position * self.stride

    cdef void extend(self, Py_ssize_t n_active) noexcept nogil:
        cdef Py_ssize_t i, size, start = 0, wanted = n_active - n_active % SMALLEST_TREE
        cdef int bit
        if wanted == self.n_indexed:
            return
        for bit in range(30, -1, -1):
            size = wanted & (1 << bit)
            if size and start + size > self.n_indexed:
                for i in range(start, start + size):
                    self.order[i] = <int32_t>i
                self.roots[bit] = self.build(start, start + size, 0)
            start += size
        self.n_indexed = wanted

    cdef int32_t build(self, Py_ssize_t start, Py_ssize_t stop, int depth) noexcept nogil:
        cdef Node node
        cdef double threshold = 0
        cdef Py_ssize_t i, split = start
        if stop - start <= LEAF_SIZE:
            return 0
        node.coordinate = self.widest_coordinate(start, stop, &threshold)
        for i in range(start, stop):
            if self.row(self.order[i])[node.coordinate] < threshold:
                self.order[i], self.order[split] = self.order[split], self.order[i]
                split += 1
        if split == start or split == stop or depth > LOPSIDED_DEPTH:
            split = (start + stop) // 2
        # The search trusts only these two bounds, so a poor split costs time, never a match.
        node.lower_max = -INFINITY
        node.upper_min = INFINITY
        for i in range(start, split):
            node.lower_max = max(node.lower_max, self.row(self.order[i])[node.coordinate])
        for i in range(split, stop):
            node.upper_min = min(node.upper_min, self.row(self.order[i])[node.coordinate])
        node.lower = self.build(start, split, depth + 1)
        node.upper = self.build(split, stop, depth + 1)
        self.nodes[split] = node
        return <int32_t>split

    cdef Py_ssize_t widest_coordinate(
        self, Py_ssize_t start, Py_ssize_t stop, double* threshold
    ) noexcept nogil:
        """Pick the coordinate on which a sample spreads over most epsilons, and its mean."""
        cdef const double* sample[SAMPLE_SIZE]
        cdef Py_ssize_t i, k, widest = 0
        cdef double mean, spread, best = -1
        for i in range(SAMPLE_SIZE):
            sample[i] = self.row(self.order[start + i * (stop - start) // SAMPLE_SIZE])
        for k in range(self.n_coordinates):
            mean = 0
            spread = 0
            for i in range(SAMPLE_SIZE):
                mean += sample[i][k]
            mean /= SAMPLE_SIZE
            for i in range(SAMPLE_SIZE):
                spread += fabs(sample[i][k] - mean)
            spread /= self.epsilons[k] + 1e-150  # epsilon may be 0
            if spread > best:
                best = spread
                widest = k
                threshold[0] = mean
        return widest

    cdef Py_ssize_t earliest(self, const double* profile, Py_ssize_t n_active) noexcept nogil:
        """Return the first close row, or n_active if there is none."""
        cdef Py_ssize_t size, found, start = 0
        cdef int bit = 30
        while start < self.n_indexed:
            size = self.n_indexed & (1 << bit)
            if size:
                found = self.search(profile, self.roots[bit], start, start + size, n_active)
                if found < n_active:
                    return found
                start += size
            bit -= 1
        while start < n_active and not self.is_close(profile, start):
            start += 1
        return start

    cdef Py_ssize_t search(
        self,
        const double* profile,
        Py_ssize_t split,
        Py_ssize_t start,
        Py_ssize_t stop,
        Py_ssize_t found,
    ) noexcept nogil:
        cdef const Node* node
        cdef Py_ssize_t i
        cdef double value, epsilon
        while stop - start > LEAF_SIZE:
            node = &self.nodes[split]
            value = profile[node.coordinate]
            epsilon = self.epsilons[node.coordinate]
            if node.upper_min - value > epsilon:
                if value - node.lower_max > epsilon:
                    return found
                stop, split = split, node.lower
            else:
                if value - node.lower_max <= epsilon:
                    found = self.search(profile, node.lower, start, split, found)
                start, split = split, node.upper
        for i in range(start, stop):
            if self.order[i] < found and self.is_close(profile, self.order[i]):
                found = self.order[i]
        return found

    cdef inline bint is_close(self, const double* profile, Py_ssize_t position) noexcept nogil:
        cdef const double* other = self.row(position)
        cdef const double* epsilons = self.epsilons
        cdef Py_ssize_t k = self.witness
        if fabs(profile[k] - other[k]) > epsilons[k]:
            return False
        # Newest first: the trees know least about the latest rounds.
        for k in range(self.n_coordinates - 1, -1, -1):
            if fabs(profile[k] - other[k]) > epsilons[k]:
                self.witness = k
                return False
        return True
