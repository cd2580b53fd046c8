// The libraries in the sundials4py wheel call these to free the tables of its Python layer, which we never
// fill.

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void SUNContextFunctionTable_Destroy(void* /*table*/) {}
void SUNLinearSolverFunctionTable_Destroy(void* /*table*/) {}
void SUNLoggerFunctionTable_Destroy(void* /*table*/) {}
void SUNNonlinearSolverFunctionTable_Destroy(void* /*table*/) {}
void cvode_user_supplied_fn_table_destroy(void* /*table*/) {}
}
// NOLINTEND(readability-identifier-naming)
