/* Each adapter looks at a newly loaded file, and hooks what makes a pool follow the budget. */
#pragma once

#include "preload/catalogue.h"
#include "preload/hooks/object.h"

/* For the files of their rows, whose OpenMP teams are nobody else's to change. */
void ggml_attach(const struct runtime *runtime, const struct object *object);
void pytorch_attach(const struct runtime *runtime, const struct object *object);
void sklearn_attach(const struct runtime *runtime, const struct object *object);
void xgboost_attach(const struct runtime *runtime, const struct object *object);

/* For any file, which may call a BLAS. Returns true if it is part of one. */
bool blas_attach(const struct object *object);

/* For any file, which may be how Python calls C. */
void ffi_attach(const struct object *object);

/* For the files of no live pool. */
void openmp_attach(const struct object *object);
void setters_attach(const struct object *object);

/* The part of ffi_attach() that XGBoost needs. */
void xgboost_watch_calls(const struct object *ctypes);

/* For a file that openmp_attach() is shown. */
void pytorch_note_extension(const struct object *object, bool teams_follow);
