#include "preload/pools/blas_routines.h"

#include "core/basics/util.h"

#define LONGEST_NAME 16

/* Without the precision's letter. None takes a callback, or has over 30 arguments. */
static const char vector_routines[] =
    " asum axpby axpy dot dotc dotc_sub dotu dotu_sub nrm2 rot scal swap ";
static const char matrix_routines[] =
    " gbmv gemm gemm_batch gemmt gemv ger gerc geru hbmv hemm hemv her her2 her2k herk hpmv hpr "
    "hpr2"
    " sbmv spmv spr spr2 symm symv syr syr2 syr2k syrk tbmv tpmv trmm trmv trsm ";
static const char lapack_routines[] =
    " gebrd geev gehrd gels gelsd gelss gelsy geqp3 geqrf gesdd gesv gesvd getrf getri getrs ggev"
    " heev heevd heevr hegvd hesv hetrf orgqr ormqr posv potrf potri potrs syev syevd syevr sygvd"
    " sysv sytrf trtri trtrs ungqr unmqr ";

static bool skip_prefix(const char **text, const char *prefix) {
    bool found = starts_with(*text, prefix);

    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool drop_suffix(const char *text, size_t *length, const char *suffix) {
    size_t size = strlen(suffix);
    bool found = *length > size && memcmp(text + *length - size, suffix, size) == 0;

    *length -= found ? size : 0;
    return found;
}

enum routine routine_of(const char *symbol) {
    char word[LONGEST_NAME + 3] = " ";

    skip_prefix(&symbol, "scipy_");
    bool is_cblas = skip_prefix(&symbol, "cblas_");
    if (!*symbol || !strchr("sdcz", *symbol++))
        return ROUTINE_OTHER;

    size_t length = strlen(symbol);
    if (!drop_suffix(symbol, &length, "64_"))
        drop_suffix(symbol, &length, "_64");
    drop_suffix(symbol, &length, "_");
    if (length > LONGEST_NAME)
        return ROUTINE_OTHER;
    stpcpy(mempcpy(word + 1, symbol, length), " ");

    if (strstr(lapack_routines, word))
        return ROUTINE_LAPACK;
    if (strstr(matrix_routines, word))
        return ROUTINE_MATRIX;
    if (!strstr(vector_routines, word))
        return ROUTINE_OTHER;
    if (is_cblas)
        return ROUTINE_CBLAS_VECTOR;
    /* Some Fortran conventions pass a complex result first. */
    return starts_with(word, " dotc") || starts_with(word, " dotu") ? ROUTINE_MATRIX
                                                                    : ROUTINE_VECTOR;
}
