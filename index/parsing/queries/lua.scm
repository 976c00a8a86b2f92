(function_declaration name: (_) @name) @function
(assignment_statement
  (variable_list . (_) @name .)
  (expression_list . (function_definition) @function .) @wrapper) @wrapper
(variable_declaration) @wrapper

(function_call
  name: (identifier) @_called
  arguments: (arguments (string (string_content) @module))
  (#eq? @_called "require"))
