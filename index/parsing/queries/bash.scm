(function_definition name: (_) @name) @function
(program (variable_assignment name: (variable_name) @name) @declaration)

(command name: (_) @_called . argument: (_) @module (#any-of? @_called "source" ".")) @import
