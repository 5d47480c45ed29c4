/* The vector types. They are plain structs, and `lowering.py` makes a copy of one a single access. */

template <class> constexpr bool __zoo_is_vector = false;
#define __IS_VECTOR(V) template <> inline constexpr bool __zoo_is_vector<V> = true;
#define __VECTORS(name, T)                                                                     \
    struct name##1 { T x; };                                                                   \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                       \
    struct name##3 { T x, y, z; };                                                             \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };            \
    __IS_VECTOR(name##1) __IS_VECTOR(name##2) __IS_VECTOR(name##3) __IS_VECTOR(name##4)        \
    __ANYWHERE constexpr name##1 make_##name##1(T x) { return {x}; }                           \
    __ANYWHERE constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                   \
    __ANYWHERE constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }           \
    __ANYWHERE constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__VECTORS(char, signed char) __VECTORS(uchar, unsigned char)
__VECTORS(short, short) __VECTORS(ushort, unsigned short)
__VECTORS(int, int) __VECTORS(uint, unsigned)
__VECTORS(long, long) __VECTORS(ulong, unsigned long)
__VECTORS(longlong, long long) __VECTORS(ulonglong, unsigned long long)
__VECTORS(float, float) __VECTORS(double, double)
#undef __VECTORS

struct dim3 {
    unsigned x, y, z;
    __ANYWHERE constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    __ANYWHERE constexpr dim3(uint3 sides) : x(sides.x), y(sides.y), z(sides.z) {}
    __ANYWHERE constexpr operator uint3() const { return {x, y, z}; }
};

/* Loads and stores with a hint for the caches are ordinary ones. */
#define __LOAD(name) template <class T> __WRAPPER T name(const T* address) { return *address; }
__LOAD(__ldg) __LOAD(__ldca) __LOAD(__ldcg) __LOAD(__ldcs) __LOAD(__ldcv) __LOAD(__ldlu)
#undef __LOAD
#define __STORE(name) template <class T, class U> __WRAPPER void name(T* address, U value) { *address = value; }
__STORE(__stcg) __STORE(__stcs) __STORE(__stwb) __STORE(__stwt)
#undef __STORE

/* HIP's arithmetic on vectors. These are templates, so a program's own operators come first. */
namespace __zoo_hip {

template <class V> using Element = decltype(V::x);
template <class V> constexpr int lanes = sizeof(V) / sizeof(Element<V>);
template <class V> using IfVector = __zoo_if<__zoo_is_vector<V>>;

template <class V> __ANYWHERE V repeated(Element<V> value) {
    V result = {value};
    if constexpr (lanes<V> > 1) result.y = value;
    if constexpr (lanes<V> > 2) result.z = value;
    if constexpr (lanes<V> > 3) result.w = value;
    return result;
}

#define __OPERATOR(sign)                                                                           \
    template <class V, IfVector<V> = 0> __ANYWHERE V operator sign(V a, V b) {                     \
        a.x sign##= b.x;                                                                           \
        if constexpr (lanes<V> > 1) a.y sign##= b.y;                                               \
        if constexpr (lanes<V> > 2) a.z sign##= b.z;                                               \
        if constexpr (lanes<V> > 3) a.w sign##= b.w;                                               \
        return a;                                                                                  \
    }                                                                                              \
    template <class V, IfVector<V> = 0> __ANYWHERE V operator sign(V a, Element<V> b) { return a sign repeated<V>(b); } \
    template <class V, IfVector<V> = 0> __ANYWHERE V operator sign(Element<V> a, V b) { return repeated<V>(a) sign b; } \
    template <class V, class U, IfVector<V> = 0> __ANYWHERE V& operator sign##=(V& a, U b) { return a = a sign b; }
__OPERATOR(+) __OPERATOR(-) __OPERATOR(*) __OPERATOR(/) __OPERATOR(%)
__OPERATOR(&) __OPERATOR(|) __OPERATOR(^) __OPERATOR(<<) __OPERATOR(>>)
#undef __OPERATOR
template <class V, IfVector<V> = 0> __ANYWHERE V operator-(V a) { return Element<V>(0) - a; }

}
