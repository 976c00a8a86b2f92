(function_declaration name: (_) @name) @function
(variable_declaration
  (identifier) @name
  [(struct_declaration) (enum_declaration) (union_declaration)] @body) @class
(source_file
  (variable_declaration
    . (identifier) @name
    [(integer) (float) (string) (struct_initializer) (error_set_declaration)]) @declaration)

(variable_declaration
  (builtin_function (builtin_identifier) @_called (arguments (string) @module))
  (#eq? @_called "@import")) @import
