// A Node add-on whose one function calls its argument. It declares what it uses of Node-API.
#include <stddef.h>

int napi_get_cb_info(void* env, void* call, size_t* count, void** arguments, void** self,
                     void** data);
int napi_call_function(void* env, void* self, void* function, size_t count, void** arguments,
                       void** result);
int napi_create_function(void* env, const char* name, size_t length, void* (*body)(void*, void*),
                         void* data, void** result);

static void* through_c(void* env, void* call) {
  size_t count = 1;
  void *function, *self, *result;
  napi_get_cb_info(env, call, &count, &function, &self, NULL);
  napi_call_function(env, self, function, 0, NULL, &result);
  return result;
}

void* napi_register_module_v1(void* env, void* exports) {
  napi_create_function(env, NULL, 0, through_c, NULL, &exports);
  return exports;
}
