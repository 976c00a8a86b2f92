(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(class name: (_) @name) @class
(module name: (_) @name) @class
(assignment left: (constant) @name) @declaration

(call
  method: (identifier) @_called
  arguments: (argument_list (string (string_content) @module))
  (#any-of? @_called "require" "require_relative")) @import
