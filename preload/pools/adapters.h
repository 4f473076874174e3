/* Each adapter looks at a newly loaded file, and hooks what makes a pool follow the budget. */
#pragma once

#include "preload/catalogue.h"
#include "preload/pools/pool.h"

/* For the files of their rows, whose OpenMP teams are nobody else's to change. */
void faiss_attach(const struct runtime *runtime, const struct object *object);
void ggml_attach(const struct runtime *runtime, const struct object *object);
void lightgbm_attach(const struct runtime *runtime, const struct object *object);
void pytorch_attach(const struct runtime *runtime, const struct object *object);
void sklearn_attach(const struct runtime *runtime, const struct object *object);
void xgboost_attach(const struct runtime *runtime, const struct object *object);

/* For any file, which may call a BLAS. Returns true if it is part of one. */
bool blas_attach(const struct object *object);

/* For any file. Returns true if it is a kernel of torch.compile. */
bool inductor_attach(const struct object *object);

/* For any file, which may be how Python calls C. */
void ffi_attach(const struct object *object);

/* For any other file. `pool` is its library's, if it has one. */
void setters_attach(const struct object *object);
void openmp_attach(const struct object *object, struct pool *pool, bool suits_any_team);

/* The parts of ffi_attach() that XGBoost needs. The second returns any other function as it is. */
void xgboost_watch_calls(const struct object *ctypes);
void *xgboost_wrap(void *function);

/* For a file whose teams openmp_attach() leaves alone. */
void pytorch_attach_extension(const struct object *object);
