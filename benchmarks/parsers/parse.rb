# Prints each file that Ruby cannot compile.
ARGV.each do |name|
  RubyVM::InstructionSequence.compile_file(name)
rescue SyntaxError, ArgumentError
  puts name
end
