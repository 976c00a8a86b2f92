(function_definition
  declarator: [
    (function_declarator declarator: (_) @name)
    (_ (function_declarator declarator: (_) @name))
    (_ (pointer_declarator (function_declarator declarator: (_) @name)))]) @function
(preproc_function_def name: (_) @name) @function
(struct_specifier name: (_) @name body: (_)) @class
(union_specifier name: (_) @name body: (_)) @class
(enum_specifier name: (_) @name body: (_)) @class
(type_definition type: (_ body: (_) @body) declarator: (type_identifier) @name) @class
(type_definition declarator: (type_identifier) @name) @declaration
(preproc_def name: (_) @name value: (_)) @declaration

(preproc_include) @import
(preproc_include path: (string_literal (string_content) @module))
(preproc_include path: (system_lib_string) @module)
