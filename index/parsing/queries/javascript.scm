(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function
(class_declaration name: (_) @name) @class
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)] @function)
(variable_declarator name: (identifier) @name value: (class) @class)
(assignment_expression
  left: (_) @name
  right: [(arrow_function) (function_expression) (generator_function)] @function)
(class_body (_ . (property_identifier) @name value: (arrow_function) @function) @wrapper)
[(export_statement) (lexical_declaration) (variable_declaration) (variable_declarator)
 (expression_statement) (assignment_expression)] @wrapper
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @declaration))
(program
  (lexical_declaration
    (variable_declarator
      name: (identifier) @name
      value: [(object) (array) (number) (string) (regex) (new_expression)]) @declaration))

(import_statement source: (string (string_fragment) @module)) @import
(export_statement source: (string (string_fragment) @module)) @import
(call_expression
  function: (identifier) @_called
  arguments: (arguments (string (string_fragment) @module))
  (#eq? @_called "require"))
