// Prints a perfd_php_layout as the headers that it is compiled with have it.
#define _GNU_SOURCE
#include <php.h>

#include "bpf/runtimes/php_layout.h"

#define AT offsetof
#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)

SAME(PERFD_PHP_FRAME_INSTRUCTION, AT(zend_execute_data, opline));
SAME(PERFD_PHP_FRAME_FUNCTION, AT(zend_execute_data, func));
SAME(PERFD_PHP_FRAME_CALLER, AT(zend_execute_data, prev_execute_data));
SAME(PERFD_PHP_FUNCTION_NAME, AT(zend_function, common.function_name));
SAME(PERFD_PHP_FUNCTION_CLASS, AT(zend_function, common.scope));
SAME(PERFD_PHP_INTERNAL_FUNCTION, ZEND_INTERNAL_FUNCTION);
SAME(PERFD_PHP_CLASS_NAME, AT(zend_class_entry, name));
SAME(PERFD_PHP_INSTRUCTION_BYTES, sizeof(zend_op));
SAME(PERFD_PHP_INSTRUCTION_LINE, AT(zend_op, lineno));
SAME(PERFD_PHP_STRING_HASH, AT(zend_string, h));
SAME(PERFD_PHP_STRING_LENGTH, AT(zend_string, len));
SAME(PERFD_PHP_STRING_TEXT, AT(zend_string, val));

static const struct perfd_php_layout layout = {
    .globals_frame = AT(zend_executor_globals, current_execute_data),
    .function_count = AT(zend_op_array, last),
    .function_code = AT(zend_op_array, opcodes),
    .function_file = AT(zend_op_array, filename),
    .function_line = AT(zend_op_array, line_start),
    .function_handler = AT(zend_internal_function, handler),
};

int main(void) {
  for (size_t i = 0; i < sizeof(layout) / 2; ++i) printf("%d ", ((const __u16*)&layout)[i]);
}
