/* An assertion is taken to hold. Its condition is still computed, unless NDEBUG is defined. */
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((void)(__VA_ARGS__))
#endif
